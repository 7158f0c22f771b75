// The heads of attention's operands.
#pragma once

#include "array.h"
#include "gemm.h"

// The matrix of one head, of all the leading dimensions taken in row-major order.
template <typename T>
Matrix head_of(const Strided<T>& x, Index head) {
  const float* data = x.data;
  for (int dim = x.ndim - 3; dim >= 0; head /= x.size(dim--)) {
    data += head % x.size(dim) * x.stride(dim);
  }
  return {data, x.size(-2), x.size(-1), x.stride(-2), x.stride(-1)};
}
