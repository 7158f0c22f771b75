// The functions of gates and attention weights, in half the operations of the general ones.
//
// They keep NaN and their limits at the infinities, but treat what is below 1e-38 as zero.
#pragma once

#include "maths_basic.h"

namespace gating {

ALWAYS_INLINE Vec at_least(Vec x, float lowest) { return select(x < lowest, constant(lowest), x); }
ALWAYS_INLINE Vec at_most(Vec x, float highest) {
  return select(x > highest, constant(highest), x);
}

// exp(x) as scale * (1 + excess). The scale is a power of two: 0 for x = -88, and infinite for 89.
struct Exponential {
  Vec scale, excess;
};

ALWAYS_INLINE Exponential split_exp(Vec x) {
  using maths::kBiasedRounder;
  const Vec rounded = x * 1.44269504f + kBiasedRounder, whole = rounded - kBiasedRounder;
  const Vec rest = x - whole * maths::kLog2High - whole * maths::kLog2Low;
  return {Vec(Ints(rounded) << 23), maths::excess_of(rest)};
}

// exp, for x up to 0.
ALWAYS_INLINE Vec weight(Vec x) {
  const auto [scale, excess] = split_exp(at_least(x, -88));
  return scale * excess + scale;
}

ALWAYS_INLINE Vec sigmoid(Vec x) {
  const auto [scale, excess] = split_exp(at_most(at_least(-x, -88), 89));
  return 1.0f / (scale * (excess + 1.0f) + 1.0f);
}

ALWAYS_INLINE Vec tanh(Vec x) {
  const auto [scale, excess] = split_exp(at_most(at_least(x + x, -20), 20));
  const Vec above_one = scale * excess + (scale - 1.0f);
  return above_one / (above_one + 2.0f);
}

}  // namespace gating
