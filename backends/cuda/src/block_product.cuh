// A block's tile of a product of half types, whose factors stream through shared memory.
#pragma once

#include "mma.cuh"

constexpr int kProductThreads = 128;  // Four warps, each with a quarter of the tile.
constexpr int kStepDepth = 64;

extern __shared__ __align__(128) unsigned char staged[];

// The chunks of a tile that one thread moves: kOwnRows adjacent rows of kOwnColumns chunks each.
// Eight neighbouring threads cover 128 adjacent bytes.
template <int kRows, int kColumns>
struct Share {
  static constexpr int kOwnRows = kRows / (kProductThreads / 8), kOwnColumns = kColumns / 64;
  DEVICE static int row(int nth) { return threadIdx.x / 8 * kOwnRows + nth; }
  DEVICE static int column(int nth) { return threadIdx.x % 8 * kChunk + nth * 64; }
};

// A factor with kSide rows or columns besides its depth, as it lies in memory.
template <int kSide, bool kIsDepthMajor>
struct Factor : Share<kIsDepthMajor ? kStepDepth : kSide, kIsDepthMajor ? kSide : kStepDepth> {
  static constexpr int kBytes = 2 * kSide * kStepDepth;
  Tile<kIsDepthMajor ? kSide : kStepDepth> tile;

  DEVICE explicit Factor(unsigned address) : tile{address} {}

  DEVICE void fetch(int nth_row, int nth_column, const void* source, bool is_present) const {
    start_copy(tile.address_of(this->row(nth_row), this->column(nth_column)), source, is_present);
  }
  DEVICE LeftFactor left(int row, int depth) const {
    return kIsDepthMajor ? tile.left_transposed(depth, row) : tile.left(row, depth);
  }
  DEVICE RightFactor right(int depth, int column) const {
    return kIsDepthMajor ? tile.right(depth, column) : tile.right_transposed(column, depth);
  }
};

// It needs kStages * (Left::kBytes + Right::kBytes) of dynamic shared memory.
template <typename T, int kRows, int kColumns, bool kLeftIsDepthMajor, bool kRightIsDepthMajor,
          int kStages>
class BlockProduct {
 public:
  using Left = Factor<kRows, kLeftIsDepthMajor>;
  using Right = Factor<kColumns, kRightIsDepthMajor>;

  // fetch(step, left, right) starts the copies for one step. It is also called for a few steps past
  // the end, which keeps the loop free of branches. Afterwards `staged` may be used for other
  // things.
  template <typename Fetch>
  DEVICE BlockProduct(int steps, Fetch fetch) {
    const auto start_fetch = [&](int step, int stage) {
      fetch(step, left_of(stage), right_of(stage));
      group_copies();
    };
    UNROLLED for (int stage = 0; stage < kStages - 1; ++stage) start_fetch(stage, stage);
    int current = 0, spare = kStages - 1;
    _Pragma("unroll 1") for (int step = 0; step < steps; ++step) {
      await_copies<kStages - 2>();
      __syncthreads();  // The current stage is whole, and nobody still reads the spare one.
      UNROLLED for (int depth = 0; depth < kStepDepth; depth += 16) {
        multiply(left_of(current), right_of(current), depth);
        if (depth == 0) start_fetch(step + kStages - 1, spare);  // While tensor cores are busy.
      }
      spare = current;
      current = current == kStages - 1 ? 0 : current + 1;
    }
    await_copies();
    __syncthreads();
  }

  // Calls visit(row, column, values) for each pair of neighbours in a row that this thread has.
  template <typename Visit>
  DEVICE void each_pair(Visit visit) const {
    UNROLLED for (int down = 0; down < kDown; ++down) {
      UNROLLED for (int across = 0; across < kAcross; ++across) {
        const Sums& own = sums[down][across];
        UNROLLED for (int i = 0; i < 4; i += 2) {
          visit(top() + 16 * down + sum_row(i), side() + 8 * across + sum_column(i),
                Array<float, 2>{own[i], own[i + 1]});
        }
      }
    }
  }

 private:
  static constexpr int kDown = kRows / 2 / 16, kAcross = kColumns / 2 / 8;
  Sums sums[kDown][kAcross] = {};

  DEVICE static int top() { return threadIdx.x / kWarp / 2 * (kRows / 2); }
  DEVICE static int side() { return threadIdx.x / kWarp % 2 * (kColumns / 2); }
  DEVICE static Left left_of(int stage) {
    return Left(shared_address(staged) + stage * (Left::kBytes + Right::kBytes));
  }
  DEVICE static Right right_of(int stage) {
    return Right(left_of(stage).tile.start + Left::kBytes);
  }

  DEVICE void multiply(const Left& left, const Right& right, int depth) {
    LeftFactor x[kDown];
    UNROLLED for (int down = 0; down < kDown; ++down) x[down] = left.left(top() + 16 * down, depth);
    UNROLLED for (int across = 0; across < kAcross; across += 2) {
      const RightFactor y = right.right(depth, side() + 8 * across);
      UNROLLED for (int down = 0; down < kDown; ++down) {
        multiply_add<T>(sums[down][across], sums[down][across + 1], x[down], y);
      }
    }
  }
};
