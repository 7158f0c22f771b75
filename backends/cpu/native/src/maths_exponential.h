// The exponential, and the functions made of it.
#pragma once

#include "maths_basic.h"

namespace maths {

// A number as power * log(2) + rest, with the rest as small as it can be.
struct InOctaves {
  Ints power;
  Vec rest;
};

ALWAYS_INLINE InOctaves in_octaves(Vec x) {
  const Vec rounded = x * 1.44269504f + kRounder, whole = rounded - kRounder;
  return {Ints(rounded) - Ints(constant(kRounder)), x - whole * kLog2High - whole * kLog2Low};
}

// For a power from -126 to 127.
ALWAYS_INLINE Vec two_to_the(Ints power) { return Vec((power + 127) << 23); }

// Returns exp(x) * 2^Shift, for x from -104 up.
template <int Shift>
ALWAYS_INLINE Vec shifted_exp(Vec x) {
  const auto [power, rest] = in_octaves(select(x > 90.0f, constant(90), x));
  // Two factors, because 2 to the whole power may be subnormal or too large by itself.
  const Ints half = power >> 1;
  return (excess_of(rest) + 1.0f) * two_to_the(half) * two_to_the(power - half + Shift);
}

}  // namespace maths

// 1.5 ulp.
ALWAYS_INLINE Vec exp(Vec x) {
  // Masked scores are -inf. They skip the arithmetic, as underflow is slow on some processors.
  const Ints vanishes = x < -104.0f;
  return select(vanishes, Vec{}, maths::shifted_exp<0>(select(vanishes, Vec{}, x)));
}

// 2 ulp.
ALWAYS_INLINE Vec expm1(Vec x) {
  const Vec bounded = select(x < -20.0f, constant(-20), select(x > 89.0f, constant(89), x));
  const auto [power, rest] = maths::in_octaves(bounded);
  const Vec curve = polynomial(rest, 0.5f, 0.166666657f, 0.0416664928f, 0.00833354611f,
                               0.00139323203f, 0.000197616188f);
  const Vec half_scale = maths::two_to_the(power - 1);  // The whole may be too large by itself.
  const Vec half = half_scale * (rest + rest * rest * curve) + (half_scale - 0.5f);
  return select(abs(x) < 0x1p-25f, x, half + half);
}

// 3 ulp.
ALWAYS_INLINE Vec sigmoid(Vec x) {
  const Vec small = exp(-abs(x));
  return select(x < 0, small, constant(1)) / (1.0f + small);
}

// 2 ulp.
ALWAYS_INLINE Vec sinh(Vec x) {
  const Vec size = abs(x), square = x * x, half = maths::shifted_exp<-1>(size);
  const Vec curve =
      polynomial(square, 0.166666672f, 0.00833331048f, 0.000198428956f, 2.78221319e-06f);
  return with_sign_of(x, select(size < 1.0f, size + size * square * curve, half - 0.25f / half));
}

// 2 ulp.
ALWAYS_INLINE Vec cosh(Vec x) {
  const Vec half = maths::shifted_exp<-1>(abs(x));
  return half + 0.25f / half;
}

// 3 ulp.
ALWAYS_INLINE Vec tanh(Vec x) {
  const Vec size = abs(x);
  const auto [power, rest] = maths::in_octaves(select(size > 10.0f, constant(20), size + size));
  const Vec scale = maths::two_to_the(power);
  const Vec above_one = scale * maths::excess_of(rest) + (scale - 1.0f);
  return with_sign_of(x, above_one / (above_one + 2.0f));
}

// 2 ulp. As -expm1(log(erfc(x))), one polynomial serves near 0 and far from it.
ALWAYS_INLINE Vec erf(Vec x) {
  const Vec size = select(abs(x) > 3.95f, constant(3.95f), abs(x)), square = size * size;
  // Two short chains of operations finish sooner than one long one.
  const Vec low = polynomial(size, 0.128379166f, 0.636619568f, 0.102776319f, -0.0191480964f);
  const Vec high = polynomial(size, -0.000168389539f, 0.0016739266f, -0.00063609163f,
                              0.000118430384f, -9.33300726e-06f);
  const Vec log_complement = -size - size * (low + square * square * high);
  // One float is enough for log(2) here: where its error grows, the complement shrinks faster.
  const Vec rounded = log_complement * 1.44269504f + maths::kBiasedRounder;
  const Vec rest = log_complement - (rounded - maths::kBiasedRounder) * 0.693147182f;
  const Vec scale = Vec(Ints(rounded) << 23);
  return with_sign_of(x, (1.0f - scale) - scale * maths::excess_of(rest));
}
