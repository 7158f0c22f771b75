// matmul, and the linear layer with its gradients.

#include "binding.h"
#include "gemm.h"
#include "nest.h"

namespace {

using Input = Strided<const float>;

Matrix last_matrix(const Input& x) {
  return {x.data, x.size(-2), x.size(-1), x.stride(-2), x.stride(-1)};
}

// The matrix that broadcasting pairs with this one of the result's stack.
Matrix matrix_at(const Input& x, const Dense<float>& out, Index number) {
  Matrix matrix = last_matrix(x);
  for (int dim = -3; dim >= -x.ndim; --dim) {
    if (x.size(dim) > 1) matrix.data += number % out.size(dim) * x.stride(dim);
    number /= out.size(dim);
  }
  return matrix;
}

bool matmul(Input x, Input y, Dense<float> out) {
  const Index each = out.size(-2) * out.size(-1);
  if (x.size(-1) != y.size(-2)) return false;
  if (out.count() == 0) return true;
  const Index stack = out.count() / each, work = gemm::work_of(last_matrix(x), last_matrix(y));
  const bool splits_stack = stack >= 2 * threads_for(work);
  const auto multiply = [&](Index begin, Index end) {
    for (Index number = begin; number < end; ++number) {
      gemm::multiply(matrix_at(x, out, number), matrix_at(y, out, number), nullptr,
                     out.data + number * each, splits_stack ? 1 : threads_for(work));
    }
  };
  splits_stack ? parallel_for(stack, work, multiply) : multiply(0, stack);
  return true;
}

constexpr Index kFloatsBeyondCache = 1 << 16;

// Has the whole matrices of floats among a loop's arrays fetched while the product is computed.
void list_streams(const AnyArrays& arrays, Index row, Index column, gemm::Follower& follower) {
  for (Index each = 0; each < arrays.count && follower.streams < follower.kMaxStreams; ++each) {
    const Strided<char>& array = arrays[each];
    if (array.stride(0) == 0 || array.stride(1) != sizeof(float)) continue;
    const char* const corner = array.data + row * array.stride(0) + column * array.stride(1);
    const auto* const floats = reinterpret_cast<const float*>(corner);
    bool is_new = true;
    for (int other = 0; other < follower.streams; ++other)
      is_new &= follower.corners[other] != floats;
    follower.corners[follower.streams] = floats;
    follower.row_steps[follower.streams] = array.stride(0) / Index(sizeof(float));
    follower.streams += is_new;
  }
}

// Multiplies two matrices, and runs a generated loop over each part of the result as it appears.
bool matmul_then(Input x, Input y, Dense<float> out, Index body, bool downwards, AnyArrays arrays,
                 List<Index> sum_sizes) {
  const Matrix a = last_matrix(x), b = last_matrix(y);
  const Nest nest(body, downwards, arrays, sum_sizes);
  const gemm::Partition split(a, b, threads_for(gemm::work_of(a, b)));
  const Nest::Totals totals(nest, split.parts);
  split.for_each_block([&](Index part, Index row, Index column) {
    const Matrix right = b.block(0, column, b.rows, split.width);
    auto follow = [&](Index first, Index height) {
      nest.cover(0, row + first, column, height, right.columns, totals.of(part));
    };
    const auto take = [](void* context, Index first, Index height) {
      (*static_cast<decltype(follow)*>(context))(first, height);
    };
    gemm::Follower follower = {take, &follow};
    if (out.count() >= kFloatsBeyondCache) list_streams(arrays, row, column, follower);
    gemm::multiply_block(a.block(row, 0, split.height, a.columns), right,
                         {out.data + row * b.columns + column, b.columns}, follower);
  });
  totals.store();
  return true;
}

// Sees all dimensions but the last as rows, if one stride steps through them.
bool as_rows(const Input& x, Matrix& rows) {
  if (x.ndim == 0) return false;
  rows = {x.data, 1, x.size(-1), 0, x.stride(-1)};
  for (int dim = x.ndim - 2; dim >= 0; --dim) {
    if (x.size(dim) == 1) continue;
    if (rows.rows == 1) rows.row_step = x.stride(dim);
    if (x.stride(dim) != rows.rows * rows.row_step) return false;
    rows.rows *= x.size(dim);
  }
  return true;
}

bool linear(Input x, Input weight, Optional<const float> bias, Dense<float> out) {
  Matrix rows;
  if (weight.ndim != 2 || !as_rows(x, rows) || rows.columns != weight.size(1)) return false;
  if (bias && (bias.ndim != 1 || bias.size(0) != weight.size(0))) return false;
  gemm::multiply(rows, last_matrix(weight).transposed(), bias.data, out.data);
  return true;
}

void sum_rows(const Matrix& x, float* out) {
  constexpr Index kBlock = 64;
  parallel_for(divide_up(x.columns, kLanes), x.rows * kLanes, [&](Index begin, Index end) {
    for (Index column = begin * kLanes; column < end * kLanes; column += kLanes) {
      const int lanes = lanes_of(x.columns - column);
      Doubles total = {};
      for (Index start = 0; start < x.rows; start += kBlock) {
        Vec sum = {};
        for (Index row = start; row < smaller(start + kBlock, x.rows); ++row) {
          sum += load_strided(x.at(row, column), x.column_step, lanes);
        }
        total += __builtin_convertvector(sum, Doubles);
      }
      store(out + column, __builtin_convertvector(total, Vec), lanes);
    }
  });
}

// `x` and `weight` are given only where the other's gradient is wanted.
bool linear_backward(Input grad, OptionalStrided<const float> x,
                     OptionalStrided<const float> weight, Optional<float> x_grad,
                     Optional<float> weight_grad, Optional<float> bias_grad) {
  Matrix grad_rows, x_rows = {};
  if (!as_rows(grad, grad_rows) || (weight_grad && !as_rows(x, x_rows))) return false;
  if (bias_grad) sum_rows(grad_rows, bias_grad.data);
  if (weight_grad) gemm::multiply(grad_rows.transposed(), x_rows, nullptr, weight_grad.data);
  if (x_grad) gemm::multiply(grad_rows, last_matrix(weight), nullptr, x_grad.data);
  return true;
}

}  // namespace

EXPORT_KERNELS(KERNEL(matmul), KERNEL(matmul_then), KERNEL(linear), KERNEL(linear_backward))
