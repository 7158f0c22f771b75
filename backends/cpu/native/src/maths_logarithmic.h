// Logarithms, and the functions made of them: powers and the inverse hyperbolic functions.
#pragma once

#include "maths_basic.h"

namespace maths {

// A positive, finite number as 2^power * (1 + excess), with 1 + excess from sqrt(1/2) to sqrt(2).
struct Scientific {
  Vec power, excess;
};

ALWAYS_INLINE Scientific in_scientific_form(Vec x) {
  const Ints is_subnormal = x < 0x1p-126f;
  const Ints bits = Ints(select(is_subnormal, x * 0x1p23f, x)) & ~kSignBit;
  const Ints power = (bits - Ints(constant(0.707106781f))) >> 23;
  const Vec whole = __builtin_convertvector(power, Vec);
  return {select(is_subnormal, whole - 23.0f, whole), Vec(bits - power * (1 << 23)) - 1.0f};
}

// Returns log(x) + correction, for a positive, finite x and a correction near its last place.
ALWAYS_INLINE Vec corrected_log(Vec x, Vec correction) {
  const auto [power, excess] = in_scientific_form(x);
  const Vec curve =
      polynomial(excess, -0.5f, 0.333333313f, -0.250008196f, 0.200012416f, -0.166234091f,
                 0.1420158f, -0.131596103f, 0.127622172f, -0.0763643906f);
  const Vec small = excess * excess * curve + (power * kLog2Low + correction);
  return power * kLog2High + (excess + small);
}

// For a positive, finite x. The relative error is 2^-37, so a large exponent may multiply it.
ALWAYS_INLINE Doubles precise_log2(Vec x) {
  const auto [power, narrow] = in_scientific_form(x);
  const Doubles excess = __builtin_convertvector(narrow, Doubles), ratio = excess / (excess + 2.0);
  const Doubles curve = polynomial(ratio * ratio, 2.88539008179, 0.961796673342, 0.577083588099,
                                   0.411672475114, 0.340734941155);
  return __builtin_convertvector(power, Doubles) + ratio * curve;
}

// For a power from -1022 to 1023. The relative error is 2^-29.
ALWAYS_INLINE Doubles precise_exp2(const Doubles& power) {
  using Bits = uint64_t __attribute__((vector_size(8 * kLanes)));
  constexpr double kBiasedRounder = 0x1.8p52 + 1023;
  const Doubles rounded = power + kBiasedRounder, rest = power - (rounded - kBiasedRounder);
  const Doubles curve = polynomial(rest, 1.0, 0.693147202855, 0.240226479136, 0.0555033247121,
                                   0.00961843736114, 0.00133988743901, 0.000153533609516);
  return curve * Doubles(Bits(rounded) << 52);
}

// Completes a logarithm that is right only where x is positive and finite.
ALWAYS_INLINE Vec with_limits_of_log(Vec x, Vec logarithm) {
  const Vec outside = select(x == 0, constant(-kInfinity), constant(kNaN));
  return select(x > 0, select(x < kInfinity, logarithm, x), outside);
}

// Returns log(1 + x) + extra, for an extra that is 0 or much larger than the last place of 1 + x.
ALWAYS_INLINE Vec log1p_plus(Vec x, Vec extra) {
  const Vec sum = 1.0f + x, lost = x - (sum - 1.0f);
  return with_limits_of_log(sum, corrected_log(sum, lost / sum + extra));
}

constexpr float kLog2 = 0.693147181f;

// From here up, x * x + 1 and x * x - 1 are x * x, which may overflow.
constexpr float kSquareDominates = 0x1p12f;

}  // namespace maths

// 1.5 ulp.
ALWAYS_INLINE Vec log(Vec x) {
  return maths::with_limits_of_log(x, maths::corrected_log(x, -Vec{}));
}

// 1.5 ulp.
ALWAYS_INLINE Vec log1p(Vec x) { return with_sign_of(x, maths::log1p_plus(x, -Vec{})); }

// 0.51 ulp, and so exact at the powers of 2.
ALWAYS_INLINE Vec log2(Vec x) {
  return maths::with_limits_of_log(x, __builtin_convertvector(maths::precise_log2(x), Vec));
}

// 0.51 ulp, and so exact at the powers of 10.
ALWAYS_INLINE Vec log10(Vec x) {
  const Doubles logarithm = maths::precise_log2(x) * 0.30102999566398120;
  return maths::with_limits_of_log(x, __builtin_convertvector(logarithm, Vec));
}

// 0.55 ulp for any exponent, and so exact wherever a float can hold the result. Powers of one base
// share their logarithm, and most of the special cases fold away if the exponent is a constant.
ALWAYS_INLINE Vec pow(Vec x, Vec y) {
  const Vec size = abs(x);
  const Doubles power = maths::precise_log2(size) * __builtin_convertvector(y, Doubles);
  const Vec in_range = __builtin_convertvector(maths::precise_exp2(power), Vec);

  // The logarithm of 0, infinity or NaN was not computed, but only its sign matters.
  Vec rough = select(size < kInfinity, __builtin_convertvector(power, Vec), size * y);
  rough = select(size == 0, -kInfinity * y, rough);
  Vec value = select(rough < 200.0f, in_range, rough * kInfinity);
  value = select(rough < -200.0f, Vec{}, value);
  value = select((y == 0) | (size == 1.0f), constant(1), value);

  const Ints is_whole = rint(y) == y, is_odd = is_whole & (rint(0.5f * y) != 0.5f * y);
  value = select(is_odd, with_sign_of(x, value), value);
  return select(~is_whole & (x < 0) & (x > -kInfinity), constant(maths::kNaN), value);
}

// 0.55 ulp, and so exact at the integers.
ALWAYS_INLINE Vec exp2(Vec x) {
  const Vec bounded = maximum(minimum(x, constant(200)), constant(-200));
  const Doubles power = maths::precise_exp2(__builtin_convertvector(bounded, Doubles));
  return __builtin_convertvector(power, Vec);
}

// 0.55 ulp, and so exact at the cubes.
ALWAYS_INLINE Vec cbrt(Vec x) {
  const Doubles root = maths::precise_exp2(maths::precise_log2(abs(x)) * (1.0 / 3));
  return select(isfinite(x) & (x != 0), with_sign_of(x, __builtin_convertvector(root, Vec)), x);
}

// 5 ulp. The square is taken in double precision, because exp would magnify its rounding.
ALWAYS_INLINE Vec erfc(Vec x) {
  const Vec size = minimum(abs(x), constant(10.5));
  const Doubles wide = __builtin_convertvector(size, Doubles);
  const Doubles bell = maths::precise_exp2(wide * wide * -1.4426950408889634);
  const Vec curve = polynomial((size - 2.0f) / (size + 2.0f), 1.27697837f, -0.0927639976f,
                               -0.166031569f, 0.16405566f, -0.0542026274f, -0.00806088652f,
                               0.00862537697f, 0.00131257658f, -0.00122236507f, -0.000396122952f);
  const Vec tail = __builtin_convertvector(bell, Vec) * (curve / (1.0f + (size + size)));
  return select(x < 0, 2.0f - tail, select(x == 0, constant(1), tail));
}

// 4 ulp. Its ratio to x is smooth in -log(1 - x * x), and in the tails in the root of that.
ALWAYS_INLINE Vec erfinv(Vec x) {
  const Vec depth = -log((1.0f - x) * (1.0f + x));
  const Vec centre = polynomial(depth - 2.5f, 1.50140941f, 0.24664028f, -0.00417738687f,
                                -0.0012527419f, 0.000218344459f, -4.96334133e-06f, -3.46271122e-06f,
                                4.66168757e-07f, 2.32332784e-08f, -8.79088446e-09f);
  const Vec tail = polynomial(sqrt(depth) - 3.0f, 2.83297682f, 1.00167513f, 0.00944564678f,
                              -0.00763911381f, 0.00568355899f, -0.00358848716f, 0.00149469369f,
                              -7.37414302e-05f, -0.000317690516f, 0.000127061488f);
  return x * select(depth < 5.0f, centre, select(depth == kInfinity, depth, tail));
}

// 2.5 ulp.
ALWAYS_INLINE Vec asinh(Vec x) {
  const Vec size = abs(x), square = x * x;
  const Ints is_large = size > maths::kSquareDominates;
  const Vec excess = select(is_large, size - 1.0f, size + square / (1.0f + sqrt(1.0f + square)));
  return with_sign_of(x,
                      maths::log1p_plus(excess, select(is_large, constant(maths::kLog2), Vec{})));
}

// 2.5 ulp.
ALWAYS_INLINE Vec acosh(Vec x) {
  const Vec above = x - 1.0f;
  const Ints is_large = abs(x) > maths::kSquareDominates;
  const Vec excess = select(is_large, above, above + sqrt(above * above + (above + above)));
  const Vec value = maths::log1p_plus(excess, select(is_large, constant(maths::kLog2), Vec{}));
  return select(x < 1.0f, constant(maths::kNaN), value);
}

// 2.5 ulp.
ALWAYS_INLINE Vec atanh(Vec x) {
  const Vec size = abs(x);
  return with_sign_of(x, 0.5f * log1p((size + size) / (1.0f - size)));
}
