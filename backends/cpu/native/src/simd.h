// A vector of floats as wide as the CPU's, in the vector extensions of GCC and Clang.
#pragma once

#include "runtime.h"

#if defined(__AVX512F__)
constexpr int kLanes = 16, kRegisters = 32;
#elif defined(__AVX__)
constexpr int kLanes = 8, kRegisters = 16;
#elif defined(__aarch64__)
constexpr int kLanes = 4, kRegisters = 32;
#else
constexpr int kLanes = 4, kRegisters = 16;
#endif

using Vec = float __attribute__((vector_size(4 * kLanes)));
using Ints = int32_t __attribute__((vector_size(4 * kLanes)));  // Also the result of a comparison.
using Doubles = double __attribute__((vector_size(8 * kLanes)));
typedef float UnalignedVec __attribute__((vector_size(4 * kLanes), aligned(4), may_alias));

constexpr float kInfinity = __builtin_inff();

constexpr CountTo<kLanes> kEachLane;

template <int... Lane>
ALWAYS_INLINE Ints lane_numbers(Sequence<Lane...>) {
  return Ints{Lane...};
}

ALWAYS_INLINE Ints lane_numbers() { return lane_numbers(kEachLane); }

// Subtracting, because adding would turn -0 into +0.
ALWAYS_INLINE Vec constant(float value) { return value - Vec{}; }

ALWAYS_INLINE Vec select(Ints mask, Vec chosen, Vec other) { return mask ? chosen : other; }

ALWAYS_INLINE Vec load(const float* from) { return *reinterpret_cast<const UnalignedVec*>(from); }
ALWAYS_INLINE void store(float* to, Vec value) { *reinterpret_cast<UnalignedVec*>(to) = value; }

// These two touch only the first `count` lanes, for a count from 0 to kLanes. The rest load as 0.
ALWAYS_INLINE Vec load(const float* from, int count) {
#if defined(__AVX512F__)
  return __builtin_ia32_loadups512_mask(from, Vec{}, (1u << count) - 1);
#else
  if (count == kLanes) return load(from);
#if defined(__AVX__)
  return __builtin_ia32_maskloadps256(reinterpret_cast<const Vec*>(from), lane_numbers() < count);
#else
  Vec value = {};
  for (int lane = 0; lane < count; ++lane) value[lane] = from[lane];
  return value;
#endif
#endif
}

ALWAYS_INLINE void store(float* to, Vec value, int count) {
#if defined(__AVX512F__)
  __builtin_ia32_storeups512_mask(to, value, (1u << count) - 1);
#else
  if (count == kLanes) return store(to, value);
  // AVX's masked store is slower than this on AMD processors.
  const float* lanes = reinterpret_cast<const float*>(&value);
  UNROLLED for (int piece = kLanes / 2; piece > 0; piece /= 2) {
    const int done = count & ~(2 * piece - 1);
    if (count & piece) __builtin_memcpy(to + done, lanes + done, 4 * piece);
  }
#endif
}

ALWAYS_INLINE int lanes_of(Index remaining) { return smaller<Index>(remaining, kLanes); }

// Keeps the first `count` lanes.
ALWAYS_INLINE Vec first(int count, Vec value, float rest = 0) {
  return count == kLanes ? value : select(lane_numbers() < count, value, constant(rest));
}

// Calls body(place, lanes) for each vector of a row. All but the last call have constant `lanes`.
template <typename Body>
ALWAYS_INLINE void for_each_vector(Index length, const Body& body) {
  Index place = 0;
  for (; place + kLanes <= length; place += kLanes) body(place, kLanes);
  if (place < length) body(place, int(length - place));
}

// Lane i of the result is lane Pattern::source(i) of the two vectors laid end to end.
template <typename Pattern, int... Lane>
ALWAYS_INLINE Vec shuffle(Vec a, Vec b, Sequence<Lane...>) {
#ifdef __clang__
  return __builtin_shufflevector(a, b, Pattern::source(Lane)...);
#else
  return __builtin_shuffle(a, b, Ints{Pattern::source(Lane)...});
#endif
}

struct EvenLanes {
  static constexpr int source(int lane) { return 2 * lane; }
};

// Of each two neighbouring blocks, takes the first or second, from `a` and `b` in turn.
template <int Block, bool Second>
struct Interleave {
  static constexpr int source(int lane) {
    return (lane & Block ? kLanes + lane - Block : lane) + (Second ? Block : 0);
  }
};

template <int Block>
struct SwapBlocks {
  static constexpr int source(int lane) { return lane ^ Block; }
};

// Loads from[0], from[step]... into the first `count` lanes, for a count from 1.
ALWAYS_INLINE Vec load_strided(const float* from, Index step, int count) {
  if (step == 1) return load(from, count);
  if (step == 0) return constant(*from);
  if (step == 2) {
    const int span = 2 * count - 1;
    const Vec rest = load(from + kLanes, larger(span - kLanes, 0));
    return shuffle<EvenLanes>(load(from, lanes_of(span)), rest, kEachLane);
  }
  float lanes[kLanes] = {};
  for (int lane = 0; lane < count; ++lane) lanes[lane] = from[lane * step];
  return load(lanes);
}

template <int Block = kLanes / 2>
ALWAYS_INLINE void transpose(Vec (&rows)[kLanes]) {
  UNROLLED for (int row = 0; row < kLanes; ++row) {
    if (row & Block) continue;
    const Vec a = rows[row], b = rows[row + Block];
    rows[row] = shuffle<Interleave<Block, false>>(a, b, kEachLane);
    rows[row + Block] = shuffle<Interleave<Block, true>>(a, b, kEachLane);
  }
  if constexpr (Block > 1) transpose<Block / 2>(rows);
}

// Returns the vector whose lane i is the sum of the lanes of rows[i]. It spoils the rows.
template <int Block = kLanes / 2>
ALWAYS_INLINE Vec sum_each(Vec* rows) {
  UNROLLED for (int row = 0; row < Block; ++row) {
    const Vec a = rows[row], b = rows[row + Block];
    rows[row] = shuffle<Interleave<Block, false>>(a, b, kEachLane) +
                shuffle<Interleave<Block, true>>(a, b, kEachLane);
  }
  if constexpr (Block > 1) return sum_each<Block / 2>(rows);
  return rows[0];
}

// Combines all lanes, and returns the result in each.
template <int Block = kLanes / 2, typename Combine>
ALWAYS_INLINE Vec across_lanes(Vec value, const Combine& combine) {
  value = combine(value, shuffle<SwapBlocks<Block>>(value, value, kEachLane));
  if constexpr (Block > 1) return across_lanes<Block / 2>(value, combine);
  return value;
}

ALWAYS_INLINE Vec sum_lanes(Vec value) {
  return across_lanes(value, [](Vec a, Vec b) { return a + b; });
}

// Unlike `maximum` these may miss a NaN, which in a softmax reaches every result through the sum.
ALWAYS_INLINE Vec larger_lanes(Vec a, Vec b) { return select(a > b, a, b); }

ALWAYS_INLINE Vec largest_lane(Vec value) {
  return across_lanes(value, [](Vec a, Vec b) { return larger_lanes(a, b); });
}

// Sums term(place, lanes) over the vectors of a row, lane by lane. Unused lanes must be 0.
// Blocks are added up in double precision, so the error does not grow with the length.
template <typename Term>
ALWAYS_INLINE Vec sum_vectors(Index length, const Term& term) {
  constexpr Index kBlock = 64 * kLanes;
  Doubles total = {};
  for (Index start = 0;; start += kBlock) {
    const Index end = smaller(start + kBlock, length);
    Vec even = {}, odd = {};
    Index place = start;
    for (; place + 2 * kLanes <= end; place += 2 * kLanes) {
      even += term(place, kLanes);
      odd += term(place + kLanes, kLanes);
    }
    for (; place < end; place += kLanes) even += term(place, lanes_of(end - place));
    if (length <= kBlock) return even + odd;
    total += __builtin_convertvector(even + odd, Doubles);
    if (end == length) return __builtin_convertvector(total, Vec);
  }
}

// Sums term(place, lanes) over a whole row. Unused lanes may hold anything.
template <typename Term>
ALWAYS_INLINE float sum_row(Index length, const Term& term) {
  const auto masked = [&](Index at, int lanes) INLINED {
    return first(lanes, term(at, lanes));
  };
  return sum_lanes(sum_vectors(length, masked))[0];
}

inline void fill(float* to, Index length, float value) {
  for_each_vector(
      length, [&](Index place, int lanes) INLINED { store(to + place, constant(value), lanes); });
}

ALWAYS_INLINE void copy_row(float* to, const float* from, Index step, Index length) {
  for_each_vector(length, [&](Index place, int lanes) INLINED {
    store(to + place, load_strided(from + place * step, step, lanes), lanes);
  });
}

inline bool all_finite(const float* values, Index length) {
  Vec poison = {};  // x - x is NaN unless x is finite.
  for_each_vector(length, [&](Index place, int lanes) INLINED {
    const Vec value = load(values + place, lanes);
    poison += value - value;
  });
  return sum_lanes(poison)[0] == 0;
}
