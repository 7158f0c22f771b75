// Variance, length, logsumexp, and softmax along any dimension. Lines are as in reductions.cpp.

#include "lines.h"
#include "maths_exponential.h"
#include "maths_logarithmic.h"

namespace {

// `kept` gets each line's mean, and then each line's slope for a deviation of 1.
bool spread(Values x, Index length, Index inner, double divisor, bool as_root, Results out,
            Results kept) {
  const Lines lines(x.count(), length, inner);
  float *const means = kept.data, *const slopes = means + lines.count();
  const float count = length, by = divisor;
  const auto deviation = AT(spot) { return spot.of(x.data) - spot.of_line(means); };
  fill(means, lines.count(), 0);
  // The second round takes out the rounding of the first, so a constant line has no spread.
  for (int round = 0; round < 2; ++round) {
    lines.reduce(Sum{}, slopes, deviation);
    lines.map_lines(AT(line) { line.set(means, line.of(means) + line.of(slopes) / count); });
  }
  lines.reduce(Sum{}, out.data, AT(spot) { return deviation(spot) * deviation(spot); });
  lines.map_lines(AT(line) {
    const Vec variance = line.of(out.data) / by, root = sqrt(variance);
    line.set(out.data, as_root ? root : variance);
    line.set(slopes, as_root ? select(root == 0, Vec{}, 1 / (root * by)) : constant(2 / by));
  });
  return true;
}

bool spread_backward(Values grad, Values x, Values kept, Index length, Index inner,
                     Results x_grad) {
  const Lines lines(x.count(), length, inner);
  const float *const means = kept.data, *const slopes = means + lines.count();
  lines.map(AT(spot) {
    const Vec deviation = spot.of(x.data) - spot.of_line(means);
    spot.set(x_grad.data, deviation * spot.of_line(slopes) * spot.of_line(grad.data));
  });
  return true;
}

// The Euclidean norm. `kept` gets what each line's gradient is divided by.
bool length(Values x, Index size, Index inner, Results out, Results kept) {
  const Lines lines(x.count(), size, inner);
  lines.reduce(Sum{}, out.data, AT(spot) { return spot.of(x.data) * spot.of(x.data); });
  lines.map_lines(AT(line) {
    const Vec root = sqrt(line.of(out.data));
    line.set(out.data, root);
    line.set(kept.data, root);
  });
  return true;
}

bool length_backward(Values grad, Values x, Values kept, Index size, Index inner, Results x_grad) {
  const Lines lines(x.count(), size, inner);
  lines.map(AT(spot) {
    const Vec root = spot.of_line(kept.data);
    const Vec slope = spot.of(x.data) / root * spot.of_line(grad.data);
    spot.set(x_grad.data, select(root == 0, Vec{}, slope));
  });
  return true;
}

// Each line's shift, and then each line's sum of exp(x - shift).
struct Weights {
  const float *x, *shifts, *totals;

  Weights(const Lines& lines, const float* x, const float* kept)
      : x(x), shifts(kept), totals(kept + lines.count()) {}

  template <typename Spot>
  ALWAYS_INLINE Vec shifted(Spot spot) const {
    return spot.of(x) - spot.of_line(shifts);
  }
};

// The shift is the largest element. If `spares_infinities`, it is 0 where that is not finite.
Weights weigh(const Lines& lines, const float* x, bool spares_infinities, float* kept) {
  const Weights weights(lines, x, kept);
  lines.reduce(Extreme<true>{}, kept, AT(spot) { return spot.of(x); });
  if (spares_infinities) {
    lines.map_lines(
        AT(line) { line.set(kept, select(isfinite(line.of(kept)), line.of(kept), Vec{})); });
  }
  lines.reduce(Sum{}, kept + lines.count(), AT(spot) { return exp(weights.shifted(spot)); });
  return weights;
}

bool logsumexp(Values x, Index length, Index inner, Results out, Results kept) {
  const Lines lines(x.count(), length, inner);
  const Weights weights = weigh(lines, x.data, true, kept.data);
  lines.map_lines(
      AT(line) { line.set(out.data, log(line.of(weights.totals)) + line.of(weights.shifts)); });
  return true;
}

bool logsumexp_backward(Values grad, Values x, Values kept, Index length, Index inner,
                        Results x_grad) {
  const Lines lines(x.count(), length, inner);
  const Weights weights(lines, x.data, kept.data);
  lines.map(AT(spot) {
    const Vec scale = spot.of_line(grad.data) / spot.of_line(weights.totals);
    spot.set(x_grad.data, exp(weights.shifted(spot)) * scale);
  });
  return true;
}

bool softmax(Values x, Index length, Index inner, Results out) {
  const Lines lines(x.count(), length, inner);
  const Scratch<float> kept(2 * lines.count());
  const Weights weights = weigh(lines, x.data, false, kept);
  lines.map(
      AT(spot) { spot.set(out.data, exp(weights.shifted(spot)) / spot.of_line(weights.totals)); });
  return true;
}

bool log_softmax(Values x, Index length, Index inner, Results out) {
  const Lines lines(x.count(), length, inner);
  const Scratch<float> kept(2 * lines.count());
  const Weights weights = weigh(lines, x.data, false, kept);
  float* const logs = kept + lines.count();
  lines.map_lines(AT(line) { line.set(logs, log(line.of(logs))); });
  lines.map(AT(spot) { spot.set(out.data, weights.shifted(spot) - spot.of_line(logs)); });
  return true;
}

bool softmax_backward(Values grad, Values out, Index length, Index inner, Results x_grad) {
  const Lines lines(out.count(), length, inner);
  const Scratch<float> scratch(lines.count());
  float* const means = scratch;
  lines.reduce(Sum{}, means, AT(spot) { return spot.of(grad.data) * spot.of(out.data); });
  lines.map(AT(spot) {
    spot.set(x_grad.data, spot.of(out.data) * (spot.of(grad.data) - spot.of_line(means)));
  });
  return true;
}

bool log_softmax_backward(Values grad, Values out, Index length, Index inner, Results x_grad) {
  const Lines lines(out.count(), length, inner);
  const Scratch<float> scratch(lines.count());
  float* const totals = scratch;
  lines.reduce(Sum{}, totals, AT(spot) { return spot.of(grad.data); });
  lines.map(AT(spot) {
    spot.set(x_grad.data, spot.of(grad.data) - exp(spot.of(out.data)) * spot.of_line(totals));
  });
  return true;
}

}  // namespace

EXPORT_KERNELS(KERNEL(spread), KERNEL(spread_backward), KERNEL(length), KERNEL(length_backward),
               KERNEL(logsumexp), KERNEL(logsumexp_backward), KERNEL(softmax), KERNEL(log_softmax),
               KERNEL(softmax_backward), KERNEL(log_softmax_backward))
