// Tensor cores for half types: tiles in shared memory, copies into them, and a warp's products.
// These need sm_80. For older cards they compile to a trap, so glue must take another route there.
#pragma once

#include "common.cuh"

#if __CUDA_ARCH__ >= 800
#define SINCE_SM80(...) asm volatile(__VA_ARGS__)
#else
#define SINCE_SM80(...) __trap()
#endif

constexpr int kChunk = 8;  // The elements in 16 bytes, which are copied as one.

DEVICE int lane_number() { return threadIdx.x % kWarp; }

// Fragments: a lane's share of a matrix that its warp holds in registers.

// Of a 16 x 8 matrix. Element i is in row `sum_row(i)` and column `sum_column(i)`.
using Sums = Array<float, 4>;
DEVICE int sum_row(int i) { return lane_number() / 4 + i / 2 * 8; }
DEVICE int sum_column(int i) { return lane_number() % 4 * 2 + i % 2; }

// Of a 16 x 16 matrix of a half type, arranged to be the left or the right factor of a product.
struct LeftFactor {
  Array<unsigned, 4> pairs;
};
struct RightFactor {
  Array<unsigned, 4> pairs;
};

// Adds a product to the sums for its first eight columns and to those for its last eight.
template <typename T>
DEVICE void multiply_add(Sums& first, Sums& last, const LeftFactor& x, const RightFactor& y);

// Rounds two numbers, which would be neighbours in memory, into one register.
template <typename T>
DEVICE unsigned pair_of(float low, float high);

#define MMA(TYPE, sums, x, y_upper, y_lower)                                                    \
  SINCE_SM80(                                                                                   \
      "mma.sync.aligned.m16n8k16.row.col.f32." TYPE "." TYPE                                    \
      ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" : "+f"(sums[0]),   \
      "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3]) : "r"(x[0]), "r"(x[1]), "r"(x[2]), "r"(x[3]), \
      "r"(y_upper), "r"(y_lower))

#define DEFINE_FOR(T, TYPE)                                                             \
  template <>                                                                           \
  DEVICE void multiply_add<T>(Sums & first, Sums & last, const LeftFactor& x,           \
                              const RightFactor& y) {                                   \
    MMA(TYPE, first, x.pairs, y.pairs[0], y.pairs[1]);                                  \
    MMA(TYPE, last, x.pairs, y.pairs[2], y.pairs[3]);                                   \
  }                                                                                     \
  template <>                                                                           \
  DEVICE unsigned pair_of<T>(float low, float high) {                                   \
    unsigned pair;                                                                      \
    SINCE_SM80("cvt.rn." TYPE "x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low)); \
    return pair;                                                                        \
  }

DEFINE_FOR(Half, "f16")
DEFINE_FOR(Bfloat, "bf16")
#undef DEFINE_FOR
#undef MMA

// Rounds sixteen columns of one product to be a factor of the next. Nothing moves between lanes.
template <typename T>
DEVICE LeftFactor as_factor(const Sums& first, const Sums& last) {
  return {{{pair_of<T>(first[0], first[1]), pair_of<T>(first[2], first[3]),
            pair_of<T>(last[0], last[1]), pair_of<T>(last[2], last[3])}}};
}

// Copies to shared memory that go on in the background

DEVICE unsigned shared_address(const void* pointer) { return __cvta_generic_to_shared(pointer); }

// Starts to copy a chunk, or zeros if it is not present: `source` is then not read.
DEVICE void start_copy(unsigned target, const void* source, bool is_present = true) {
  SINCE_SM80("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(target),
             "l"(__cvta_generic_to_global(source)), "r"(is_present ? 16 : 0) : "memory");
}

// Makes one group of the copies that this thread has started since the last group.
DEVICE void group_copies() { SINCE_SM80("cp.async.commit_group;" :: : "memory"); }

// Waits for all but this thread's latest groups. Other threads see the data after a barrier.
template <int kLatest = 0>
DEVICE void await_copies() {
  SINCE_SM80("cp.async.wait_group %0;" ::"n"(kLatest) : "memory");
}

// A row-major matrix of a half type in shared memory, best started at a multiple of 128 bytes.
// The chunks of each row are permuted, so that eight rows of one column share no bank.
template <int kColumns>
struct Tile {
  static_assert(kColumns == 32 || kColumns % 64 == 0);
  static constexpr int kRowBytes = 2 * kColumns;
  unsigned start;  // From `shared_address`.

  // Returns the tile that begins at a row of this one, which is a multiple of 8.
  DEVICE Tile from_row(int row) const { return {start + row * kRowBytes}; }

  DEVICE unsigned address_of(int row, int column) const { return start + offset_of(row, column); }

  // Each of these reads the 16 x 16 square with a given corner, at multiples of 16.
  DEVICE LeftFactor left(int row, int column) const { return {read<false, true>(row, column)}; }
  DEVICE RightFactor right(int row, int column) const { return {read<true, true>(row, column)}; }
  DEVICE LeftFactor left_transposed(int row, int column) const {
    return {read<true, false>(row, column)};
  }
  DEVICE RightFactor right_transposed(int row, int column) const {
    return {read<false, false>(row, column)};
  }

 private:
  DEVICE static unsigned offset_of(unsigned row, unsigned column) {
    const unsigned permutation = kColumns == 32 ? row / 2 % 4 : row % 8;
    return row * kRowBytes + (2 * column ^ 16 * permutation);
  }

  // Reads a square as its four quarters, down and then across or the other way round.
  template <bool kTransposesQuarters, bool kDownFirst>
  DEVICE Array<unsigned, 4> read(int row, int column) const {
    const int lane = lane_number(), second = lane / 8 % 2 * 8, third = lane / 16 * 8;
    const unsigned own =
        kDownFirst ? offset_of(lane % 8 + second, third) : offset_of(lane % 8 + third, second);
    // The bracket takes four values, and the rest is constant, so addresses need few registers.
    const unsigned address = start + (own ^ column % 64 * 2) + row * kRowBytes + column / 64 * 128;
    Array<unsigned, 4> pairs;
    if constexpr (kTransposesQuarters) {
      SINCE_SM80(
          "ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];" : "=r"(pairs[0]),
          "=r"(pairs[1]), "=r"(pairs[2]), "=r"(pairs[3]) : "r"(address) : "memory");
    } else {
      SINCE_SM80(
          "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];" : "=r"(pairs[0]),
          "=r"(pairs[1]), "=r"(pairs[2]), "=r"(pairs[3]) : "r"(address) : "memory");
    }
    return pairs;
  }
};
