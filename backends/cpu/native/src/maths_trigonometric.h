// The trigonometric functions and their inverses.
#pragma once

#include "maths_basic.h"

namespace maths {

constexpr float kHalfPiHigh = 1.57079637f, kHalfPiLow = -4.37113883e-08f;

// Up to here, the number of quarter turns has 13 bits, and its products below are exact.
constexpr float kLargestReduced = 12800;

// An angle as a number of quarter turns, of which only the low bits count, and a small rest.
struct Reduced {
  Ints quarters;
  Vec sine, cosine;  // Of the rest.
};

// Has no branch, so that the compiler computes it once for sin(x) and cos(x).
ALWAYS_INLINE Reduced reduce_angle(Vec size) {
  const Vec rounded = size * 0.636619772f + kRounder, whole = rounded - kRounder;
  const Vec coarse = size - whole * 0x1.92p0f - whole * 0x1.fb4p-12f;
  const Vec rest = coarse - whole * 0x1.444p-24f - whole * 0x1.68c234p-39f, square = rest * rest;
  const Vec odd = polynomial(square, -0.166666538f, 0.00833210628f, -0.000195078464f);
  return {Ints(rounded), rest + rest * square * odd,
          polynomial(square, 1.0f, -0.5f, 0.0416666456f, -0.00138873083f, 2.44320927e-05f)};
}

ALWAYS_INLINE Vec negated_where_set(Ints bits, Vec x) { return Vec(Ints(x) ^ (bits & kSignBit)); }

ALWAYS_INLINE Vec sine_of(const Reduced& angle, int more_quarters) {
  const Ints is_odd = (angle.quarters & 1) != 0;
  const Vec value = more_quarters ? select(is_odd, angle.sine, angle.cosine)
                                  : select(is_odd, angle.cosine, angle.sine);
  return negated_where_set(((angle.quarters + more_quarters) & 2) << 30, value);
}

ALWAYS_INLINE bool any_above(Vec x, float limit) {
#if defined(__AVX512F__)
  constexpr int kGreater = 30, kCurrentRounding = 4;
  return __builtin_ia32_cmpps512_mask(x, constant(limit), kGreater, -1, kCurrentRounding);
#elif defined(__AVX__)
  return __builtin_ia32_movmskps256(Vec(x > limit));
#else
  const auto either = [](Vec a, Vec b) {
    return Vec(Ints(a) | Ints(b));
  };
  return Ints(across_lanes(Vec(x > limit), either))[0];
#endif
}

template <typename Function>
__attribute__((noinline, cold, const)) Vec mend_huge_lanes(Vec x, Vec value, Function exact) {
  for (int lane = 0; lane < kLanes; ++lane) {
    if (__builtin_fabsf(x[lane]) > kLargestReduced) value[lane] = exact(x[lane]);
  }
  return value;
}

// Leaves the angles that are too large to reduce here to the C library.
template <typename Function>
ALWAYS_INLINE Vec with_huge_angles(Vec x, Vec value, Function exact) {
  const bool has_huge = any_above(abs(x), kLargestReduced);
  return __builtin_expect(has_huge, false) ? mend_huge_lanes(x, value, exact) : value;
}

// For a size from 0 to 1: the inverse sine of it if it is small, and otherwise half of acos(size).
ALWAYS_INLINE Vec folded_asin(Vec size, Ints is_small) {
  const Vec square = select(is_small, size * size, 0.5f - 0.5f * size);
  const Vec sine = select(is_small, size, sqrt(square));
  const Vec curve =
      polynomial(square, 0.166667521f, 0.0749530941f, 0.0454691499f, 0.0241847783f, 0.0421583056f);
  return sine + sine * square * curve;
}

ALWAYS_INLINE Vec half_pi_minus(Vec x) { return kHalfPiHigh - (x - kHalfPiLow); }
ALWAYS_INLINE Vec pi_minus(Vec x) { return 2 * kHalfPiHigh - (x - 2 * kHalfPiLow); }

}  // namespace maths

// 2.5 ulp.
ALWAYS_INLINE Vec sin(Vec x) {
  const Vec of_size = maths::sine_of(maths::reduce_angle(abs(x)), 0);
  return maths::with_huge_angles(x, maths::negated_where_set(Ints(x), of_size),
                                 [](double angle) { return __builtin_sin(angle); });
}

// 2.5 ulp.
ALWAYS_INLINE Vec cos(Vec x) {
  return maths::with_huge_angles(x, maths::sine_of(maths::reduce_angle(abs(x)), 1),
                                 [](double angle) { return __builtin_cos(angle); });
}

// 4 ulp.
ALWAYS_INLINE Vec tan(Vec x) {
  const maths::Reduced angle = maths::reduce_angle(abs(x));
  const Vec of_size = maths::sine_of(angle, 0) / maths::sine_of(angle, 1);
  return maths::with_huge_angles(x, maths::negated_where_set(Ints(x), of_size),
                                 [](double angle) { return __builtin_tan(angle); });
}

// Exact. A rounded quotient is at most 1 too large, until it is so large that the C library is due.
ALWAYS_INLINE Vec fmod(Vec x, Vec y) {
  const Vec size = abs(x), period = abs(y), turns = trunc(size / period);
  const Doubles taken =
      __builtin_convertvector(turns, Doubles) * __builtin_convertvector(period, Doubles);
  Vec rest = __builtin_convertvector(__builtin_convertvector(size, Doubles) - taken, Vec);
  rest = select(size < period, size, select(rest < 0, rest + period, rest));
  if (__builtin_expect(maths::any_above(turns, 0x1p23f), false)) {
    for (int lane = 0; lane < kLanes; ++lane)
      rest[lane] = __builtin_fmodf(size[lane], period[lane]);
  }
  return copysign(rest, x);
}

// 1.5 ulp. Powers of 2 bring the squares into range, and round nothing.
ALWAYS_INLINE Vec hypot(Vec x, Vec y) {
  const Vec reach = abs(x) + abs(y);
  const Ints is_huge = reach > 0x1p40f, is_tiny = reach < 0x1p-40f;
  const Vec scale =
      select(is_huge, constant(0x1p-90), select(is_tiny, constant(0x1p90), constant(1)));
  const Vec back = Vec(0x7f000000 - Ints(scale));  // 1 / scale, by negating its exponent.
  const Vec run = x * scale, rise = y * scale;
  return select(isinf(x) | isinf(y), constant(kInfinity), sqrt(run * run + rise * rise) * back);
}

namespace maths {

__attribute__((noinline, cold)) inline Vec turn_at_any_radius(Vec w, Vec x, Vec y) {
  const Vec radius = hypot(x, y);
  return over_square(w, x, select(radius == 0, constant(1), radius));
}

}  // namespace maths

// w * x / (x^2 + y^2), and 0 at the origin.
ALWAYS_INLINE Vec turn(Vec w, Vec x, Vec y) {
  const Vec squared = x * x + y * y, inverse = 1 / squared;
  const bool has_extreme = maths::any_above(squared + inverse, 0x1p50f);
  return __builtin_expect(has_extreme, false) ? maths::turn_at_any_radius(w, x, y)
                                              : w * (x * inverse);
}

// 2 ulp.
ALWAYS_INLINE Vec atan2(Vec y, Vec x) {
  const Vec rise = abs(y), run = abs(x);
  const Ints is_steep = rise > run;
  const Vec low = select(is_steep, run, rise), high = select(is_steep, rise, run);
  // Two zeros or two infinities have no quotient, but they have an angle.
  const Vec slope = select(low == high, select(low == 0, low, constant(1)), low / high);
  const Vec square = slope * slope;
  const Vec curve = polynomial(square, -0.333331525f, 0.199937686f, -0.142110243f, 0.106658928f,
                               -0.0755199343f, 0.0432094261f, -0.0163665209f, 0.00292035984f);
  const Vec shallow = slope + slope * square * curve;
  const Vec acute = select(is_steep, maths::half_pi_minus(shallow), shallow);
  return with_sign_of(y, select(Ints(x) < 0, maths::pi_minus(acute), acute));
}

// 2 ulp.
ALWAYS_INLINE Vec atan(Vec x) { return atan2(x, constant(1)); }

// 2.5 ulp.
ALWAYS_INLINE Vec asin(Vec x) {
  const Ints is_small = abs(x) <= 0.5f;
  const Vec folded = maths::folded_asin(abs(x), is_small);
  return with_sign_of(x, select(is_small, folded, maths::half_pi_minus(folded + folded)));
}

// 1.5 ulp.
ALWAYS_INLINE Vec acos(Vec x) {
  const Ints is_small = abs(x) <= 0.5f;
  const Vec folded = maths::folded_asin(abs(x), is_small), twice = folded + folded;
  const Vec near_ends = select(x < 0, maths::pi_minus(twice), twice);
  return select(is_small, maths::half_pi_minus(with_sign_of(x, folded)), near_ends);
}
