// Distances between rows by the 1-norm or the 2-norm, without storing their differences.
//
// For the 2-norm, forward also keeps 1 / distance, or 0 for a distance of 0. Otherwise `inverses`
// is absent.

#include "binding.h"
#include "maths_basic.h"

namespace {

using Values = Dense<const float>;
using Results = Dense<float>;

ALWAYS_INLINE void measure(const float* x, const float* y, Index width, float* out, float* inverses,
                           Index pair) {
  const auto gap = [=](Index at, int lanes) INLINED {
    return load(x + at, lanes) - load(y + at, lanes);
  };
  if (!inverses) {
    out[pair] = sum_row(width, [=](Index at, int lanes) INLINED { return abs(gap(at, lanes)); });
    return;
  }
  const float distance = __builtin_sqrtf(
      sum_row(width, [=](Index at, int lanes) INLINED { return gap(at, lanes) * gap(at, lanes); }));
  out[pair] = distance, inverses[pair] = distance == 0 ? 0 : 1 / distance;
}

// Adds the gradient of one distance to that of `x`.
ALWAYS_INLINE void pull_back(const float* x, const float* y, Index width, const float* grad,
                             const float* inverses, Index pair, float* x_grad) {
  const float share = grad[pair], inverse = inverses ? inverses[pair] : 0;
  for_each_vector(width, [=](Index at, int lanes) INLINED {
    const Vec gap = load(x + at, lanes) - load(y + at, lanes);
    const Vec slope = inverses ? gap * inverse : sign(gap);
    store(x_grad + at, load(x_grad + at, lanes) + share * slope, lanes);
  });
}

// Calls body(number of the row in all of `x`) on several threads.
template <typename Body>
void for_each_row(const Values& x, Index others, const Body& body) {
  parallel_for(x.count() / x.size(-1), others * (x.size(-1) + kLanes), [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) body(row);
  });
}

// `x` and `y` are stacks of one shape.
bool cdist(Values x, Values y, Results out, Optional<float> inverses) {
  const Index rows = x.size(-2), others = y.size(-2), width = x.size(-1);
  for_each_row(x, others, [=](Index row) {
    const float* const matrix = y.data + row / rows * others * width;
    for (Index other = 0; other < others; ++other) {
      measure(x.data + row * width, matrix + other * width, width, out.data, inverses.data,
              row * others + other);
    }
  });
  return true;
}

// If `swapped`, `x` was the second operand of forward.
bool cdist_backward(Values grad, Optional<const float> inverses, Values x, Values y, bool swapped,
                    Results x_grad) {
  const Index rows = x.size(-2), others = y.size(-2), width = x.size(-1);
  for_each_row(x, others, [=](Index row) {
    const float* const matrix = y.data + row / rows * others * width;
    const Index start = swapped ? row / rows * rows * others + row % rows : row * others;
    fill(x_grad.data + row * width, width, 0);
    for (Index other = 0; other < others; ++other) {
      pull_back(x.data + row * width, matrix + other * width, width, grad.data, inverses.data,
                start + other * (swapped ? rows : 1), x_grad.data + row * width);
    }
  });
  return true;
}

ALWAYS_INLINE Index pair_of(Index earlier, Index later, Index rows) {
  return earlier * (2 * rows - earlier - 1) / 2 + later - earlier - 1;
}

bool pdist(Values x, Results out, Optional<float> inverses) {
  const Index rows = x.size(0), width = x.size(1);
  for_each_row(x, rows / 2, [=](Index task) {
    // Long rows of the triangle alternate with short ones, so that threads get equal shares.
    const Index row = task % 2 ? rows - 1 - task / 2 : task / 2;
    for (Index other = row + 1; other < rows; ++other) {
      measure(x.data + row * width, x.data + other * width, width, out.data, inverses.data,
              pair_of(row, other, rows));
    }
  });
  return true;
}

bool pdist_backward(Values grad, Optional<const float> inverses, Values x, Results x_grad) {
  const Index rows = x.size(0), width = x.size(1);
  for_each_row(x, rows, [=](Index row) {
    fill(x_grad.data + row * width, width, 0);
    for (Index other = 0; other < rows; ++other) {
      if (other == row) continue;
      pull_back(x.data + row * width, x.data + other * width, width, grad.data, inverses.data,
                pair_of(smaller(row, other), larger(row, other), rows), x_grad.data + row * width);
    }
  });
  return true;
}

}  // namespace

EXPORT_KERNELS(KERNEL(cdist), KERNEL(cdist_backward), KERNEL(pdist), KERNEL(pdist_backward))
