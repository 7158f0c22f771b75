// The parts of the fused attention kernels. A block keeps some rows of one head, which its warps
// share out in strips of 16, while the rows of two other operands stream past in tiles.
#pragma once

#include "attention.cuh"
#include "mma.cuh"

constexpr int kWarps = 4, kBlockThreads = kWarps * kWarp;

template <typename Element>
DEVICE Element* shared_pointer(unsigned address) {
  return static_cast<Element*>(__cvta_shared_to_generic(address));
}

// Waits for the copies that any thread of the block has started.
DEVICE void finish_copies() {
  group_copies();
  await_copies();
  __syncthreads();
}

// Starts the block's copy into a small array.
template <typename Element, int kCount>
DEVICE void fetch_array(Element (&target)[kCount], const float* source) {
  if (threadIdx.x < sizeof(target) / 16) {
    start_copy(shared_address(target) + 16 * threadIdx.x, source + 4 * threadIdx.x);
  }
}

// One head of an operand. Its rows are gapless and aligned to chunks.
template <typename T>
struct Matrix {
  T* data;
  int stride, rows, columns;

  template <int kRank>
  DEVICE Matrix(T* all, const Array<Index, kRank>& strides, const Array<int, kRank>& shape,
                int head, int rows, int columns)
      : data(all + offset_of_head(head, shape, strides)),
        stride(strides[kRank - 2]),
        rows(rows),
        columns(columns) {}

  // Starts the block's copy of some rows. Zeros stand for what lies outside the matrix.
  template <int kRows, int kSize>
  DEVICE void fetch(int first_row, Tile<kSize> tile) const {
    constexpr int kAcross = kSize / kChunk, kDown = kBlockThreads / kAcross;
    const int row = threadIdx.x / kAcross, column = threadIdx.x % kAcross * kChunk;
    const int rows_left = column < columns ? rows - first_row - row : 0;
    const T* source = data + Index{first_row + row} * stride + column;
    UNROLLED for (int down = 0; down < kRows; down += kDown, source += Index{kDown} * stride) {
      start_copy(tile.from_row(down).address_of(row, column), source, down < rows_left);
    }
  }

  // Writes the warp's rows from a tile.
  template <int kRows, int kSize>
  DEVICE void write(int first_row, Tile<kSize> tile) const {
    constexpr int kAcross = kSize / kChunk, kDown = kWarp / kAcross;
    const int row = lane_number() / kAcross, column = lane_number() % kAcross * kChunk;
    const int rows_left = column < columns ? rows - first_row - row : 0;
    T* target = data + Index{first_row + row} * stride + column;
    UNROLLED for (int down = 0; down < kRows; down += kDown, target += Index{kDown} * stride) {
      const uint4 chunk = *shared_pointer<uint4>(tile.address_of(row + down, column));
      if (down < rows_left) *reinterpret_cast<uint4*>(target) = chunk;
    }
  }
};

// A warp's strips as a left factor, of which the first kHeld columns stay in registers. The others
// are read from shared memory at each use.
template <int kStrips, int kSize, int kHeld>
struct Strips {
  Tile<kSize> tile;
  LeftFactor held[kStrips][kSize / 16];

  DEVICE explicit Strips(Tile<kSize> tile) : tile(tile) {
    UNROLLED for (int strip = 0; strip < kStrips; ++strip) {
      UNROLLED for (int column = 0; column < kHeld; column += 16) {
        held[strip][column / 16] = tile.left(16 * strip, column);
      }
    }
  }

  DEVICE LeftFactor at(int strip, int column) const {
    return column < kHeld ? held[strip][column / 16] : tile.left(16 * strip, column);
  }
};

// A warp's strips of float32 sums. Each lane has a part of two rows in every strip: its `lines`.
template <typename T, int kStrips, int kColumns>
struct Patch {
  static constexpr int kLines = 2 * kStrips;
  Sums sums[kStrips][kColumns / 8] = {};

  DEVICE static int row_of(int line) { return line / 2 * 16 + sum_row(line % 2 * 2); }

  // Calls `visit(element, line, place)` for each of the lane's elements.
  template <typename Visit>
  DEVICE void each(Visit visit) {
    UNROLLED for (int place = 0; place < kColumns / 4; ++place) {
      UNROLLED for (int line = 0; line < kLines; ++line) visit(at(line, place), line, place);
    }
  }
  DEVICE float& at(int line, int place) {
    return sums[line / 2][place / 2][line % 2 * 2 + place % 2];
  }
  DEVICE static int column_of(int place) { return place / 2 * 8 + sum_column(place % 2); }

  // Adds x @ y.T, for the first kColumns rows of y.
  template <int kSize, int kHeld>
  DEVICE void add_products(const Strips<kStrips, kSize, kHeld>& x, Tile<kSize> y) {
    UNROLLED for (int depth = 0; depth < kSize; depth += 16) {
      LeftFactor left[kStrips];
      UNROLLED for (int strip = 0; strip < kStrips; ++strip) left[strip] = x.at(strip, depth);
      UNROLLED for (int column = 0; column < kColumns; column += 16) {
        add(column, left, y.right_transposed(column, depth));
      }
    }
  }

  // Adds x @ y, for the first kDepth rows of y. x is rounded to T.
  template <int kDepth>
  DEVICE void add_mixture(const Patch<T, kStrips, kDepth>& x, Tile<kColumns> y) {
    UNROLLED for (int depth = 0; depth < kDepth; depth += 16) {
      LeftFactor left[kStrips];
      UNROLLED for (int strip = 0; strip < kStrips; ++strip) {
        left[strip] = as_factor<T>(x.sums[strip][depth / 8], x.sums[strip][depth / 8 + 1]);
      }
      UNROLLED for (int column = 0; column < kColumns; column += 16) {
        add(column, left, y.right(depth, column));
      }
    }
  }

  // Rounds the sums into rows that no other warp uses, from where they can be written in chunks.
  DEVICE void round_into(Tile<kColumns> tile) {
    __syncwarp();
    UNROLLED for (int line = 0; line < kLines; ++line) {
      UNROLLED for (int place = 0; place < kColumns / 4; place += 2) {
        *shared_pointer<unsigned>(tile.address_of(row_of(line), column_of(place))) =
            pair_of<T>(at(line, place), at(line, place + 1));
      }
    }
    __syncwarp();
  }

 private:
  DEVICE void add(int column, const LeftFactor (&left)[kStrips], const RightFactor& right) {
    UNROLLED for (int strip = 0; strip < kStrips; ++strip) {
      multiply_add<T>(sums[strip][column / 8], sums[strip][column / 8 + 1], left[strip], right);
    }
  }
};

// Applies dropout to a patch that has a row for each query, or if `kTurned` for each key. Its keys
// start at a multiple of their number.
template <bool kTurned, typename T, int kStrips, int kColumns>
DEVICE void thin(Patch<T, kStrips, kColumns>& patch, const Dropout<float>& dropout, int first_query,
                 int first_key) {
  static_assert((kTurned ? 16 * kStrips : kColumns) <= 32, "a query's bits lie in one word");
  const auto key_of = [&](int line, int place) {
    return kTurned ? patch.row_of(line) : patch.column_of(place);
  };
  patch.each([&](float& x, int line, int place) {
    const int query = first_query + (kTurned ? patch.column_of(place) : patch.row_of(line));
    const unsigned bits = dropout.bits_from(query, first_key + key_of(0, 0));
    x *= dropout.factor(bits, key_of(line, place) - key_of(0, 0));
  });
}

// Runs `use(first, stage)` for each tile of a range, while `fetch` fills the other of two stages
// with the next. The caller has begun to fetch the first tile into stage 0.
template <int kStep, typename Fetch, typename Use>
DEVICE void stream_tiles(int begin, int end, Fetch fetch, Use use) {
  for (int first = begin, stage = 0; first < end; first += kStep, stage ^= 1) {
    finish_copies();  // Past its barrier, too, no warp still reads the other stage.
    if (first + kStep < end) fetch(first + kStep, stage ^ 1);
    use(first, stage);
  }
}

// What a query's weights are relative to: its largest score, and the sum of the exponentials.
struct alignas(8) Level {
  float shift, log2_total;
};

// How products of queries and keys become weights, in one head. With no mask to add, a score stays
// unscaled and the scale is folded into the exponent.
template <typename M, bool kMasked>
struct Weighing {
  static constexpr float kLog2E = 1.4426950408889634f;
  const M* mask;
  int query_step, key_step, queries, keys;
  bool is_causal;
  float scale;

  template <int kRank>
  DEVICE Weighing(const M* mask, const Array<Index, kRank>& strides, const Array<int, kRank>& shape,
                  int head, bool is_causal, float scale)
      : mask(mask + offset_of_head(head, shape, strides)),
        query_step(strides[kRank - 2]),
        key_step(strides[kRank - 1]),
        queries(shape[kRank - 2]),
        keys(shape[kRank - 1]),
        is_causal(is_causal),
        scale(scale) {}

  // Returns how many of the keys the queries before `end` can see.
  DEVICE int keys_seen_before(int end) const { return is_causal ? min(keys, end) : keys; }

  // Makes scores of products that have a row for each query, or if `kTurned` for each key.
  template <bool kTurned, typename T, int kStrips, int kColumns>
  DEVICE void score(Patch<T, kStrips, kColumns>& patch, int first_query, int first_key) const {
    const auto each = [&](auto visit) {
      patch.each([&](float& x, int line, int place) {
        const int row = patch.row_of(line), column = patch.column_of(place);
        visit(x, first_query + (kTurned ? column : row), first_key + (kTurned ? row : column));
      });
    };
    if constexpr (kMasked) {
      each([&](float& x, int query, int key) {
        const M* row = mask + Index{min(query, queries - 1)} * query_step;
        x = masked(x, scale, row[Index{min(key, keys - 1)} * key_step]);
      });
    }
    if (first_key + (kTurned ? 16 * kStrips : kColumns) > keys_seen_before(first_query + 1)) {
      each([&](float& x, int query, int key) {
        if (key >= keys_seen_before(query + 1)) x = -infinity();
      });
    }
  }

  // The largest score comes off first. Folding that in too would round it, and so skew the weights
  // of very large scores.
  DEVICE float weight_of(float score, Level level) const {
    float x = fmaf(score - level.shift, kMasked ? kLog2E : scale * kLog2E, -level.log2_total);
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
  }
};
