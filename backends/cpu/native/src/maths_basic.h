// The exact functions, and what the others are built from.
#pragma once

#include "simd.h"

constexpr int32_t kSignBit = INT32_MIN;

ALWAYS_INLINE Vec abs(Vec x) { return Vec(Ints(x) & ~kSignBit); }
ALWAYS_INLINE Vec with_sign_of(Vec x, Vec size) { return Vec(Ints(size) | (Ints(x) & kSignBit)); }
ALWAYS_INLINE Vec copysign(Vec x, Vec y) { return with_sign_of(y, abs(x)); }
ALWAYS_INLINE Vec maximum(Vec x, Vec y) { return select((x > y) | (x != x), x, y); }
ALWAYS_INLINE Vec minimum(Vec x, Vec y) { return select((x < y) | (x != x), x, y); }
ALWAYS_INLINE Vec relu(Vec x) { return select(x < 0, Vec{}, x); }

ALWAYS_INLINE Ints signbit(Vec x) { return Ints(x) < 0; }
ALWAYS_INLINE Ints isnan(Vec x) { return x != x; }
ALWAYS_INLINE Ints isinf(Vec x) { return abs(x) == kInfinity; }
ALWAYS_INLINE Ints isfinite(Vec x) { return abs(x) < kInfinity; }

ALWAYS_INLINE Vec sign(Vec x) {
  return select(x > 0, constant(1), select(x < 0, constant(-1), Vec{}));
}

ALWAYS_INLINE Vec sqrt(Vec x) {
  Vec root;
  UNROLLED for (int lane = 0; lane < kLanes; ++lane) root[lane] = __builtin_sqrtf(x[lane]);
  return root;
}

// Ties go to the even neighbour, which they do not in C's `round`.
ALWAYS_INLINE Vec rint(Vec x) {
  constexpr float kNoFraction = 0x1p23f;
  const Vec size = abs(x);
  return with_sign_of(x, select(size < kNoFraction, size + kNoFraction - kNoFraction, size));
}

ALWAYS_INLINE Vec floor(Vec x) {
  const Vec nearest = rint(x);
  return select(nearest > x, nearest - 1.0f, nearest);
}

ALWAYS_INLINE Vec ceil(Vec x) { return -floor(-x); }
ALWAYS_INLINE Vec trunc(Vec x) { return with_sign_of(x, floor(abs(x))); }

// x * y / z^2, in an order that stays in range if the result does. The product of a small and a
// large factor lies between them, and two factors of one kind are each divided by z.
ALWAYS_INLINE Vec over_square(Vec x, Vec y, Vec z) {
  const Ints is_mixed = (abs(x) < 1.0f) ^ (abs(y) < 1.0f);
  // One division, which slopes with the same z share. The lift keeps 1 / z finite.
  const Vec lift = select(abs(z) < 0x1p-100f, constant(0x1p30f), constant(1));
  const Vec inverse = 1 / (z * lift);
  const Vec first = select(is_mixed, x * y, x) * inverse * lift;
  const Vec second = select(is_mixed, first, y) * inverse * lift;
  return select(is_mixed, second, first * second);
}

// Evaluates lowest + x * (next + x * ...), on Vec or Doubles.
template <typename Vector, typename Number, typename... Higher>
ALWAYS_INLINE Vector polynomial(const Vector& x, Number lowest, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return lowest - Vector{};
  } else {
    return lowest + x * polynomial(x, higher...);
  }
}

namespace maths {

constexpr float kNaN = __builtin_nanf("");
constexpr float kRounder = 0x1.8p23f;  // Adding it leaves the nearest integer in the low bits.
constexpr float kBiasedRounder = kRounder + 127;  // The same, as the exponent of a float.
constexpr float kLog2High = 0.693359375f, kLog2Low = -2.12194440e-4f;  // Their sum is log(2).

// exp(rest) - 1, for a rest within log(2) / 2 of 0.
ALWAYS_INLINE Vec excess_of(Vec rest) {
  const Vec curve =
      polynomial(rest, 0.49999994f, 0.166665211f, 0.041668389f, 0.00836871006f, 0.00138146128f);
  return rest + rest * rest * curve;
}

}  // namespace maths
