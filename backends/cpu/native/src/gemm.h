// Matrix products at any shape and strides.
#pragma once

#include "tiles.h"

struct Matrix {
  const float* data;
  Index rows, columns, row_step, column_step;

  const float* at(Index row, Index column) const {
    return data + row * row_step + column * column_step;
  }
  Matrix transposed() const { return {data, columns, rows, column_step, row_step}; }
  Matrix block(Index row, Index column, Index height, Index width) const {
    return {at(row, column), smaller(height, rows - row), smaller(width, columns - column),
            row_step, column_step};
  }
};

namespace gemm {

constexpr int kRows = 6, kVectors = kRegisters / 8;
constexpr Index kPanelWidth = kVectors * kLanes;
// A packed block of B of this depth and width stays in the level-2 cache.
constexpr Index kMaxDepth = 320, kMaxWidth = 256;
constexpr Index kSmallBlock = 4096;  // Floats that are sure to stay in the level-1 cache.
// Rows of A are packed, and rows of the result handed on, a band at a time.
constexpr Index kBand = 4 * kRows, kStripSize = kMaxDepth * kRows + 16;

// Copies up to kPanelWidth columns into rows of whole vectors, padded with zeros.
inline void pack_panel(const Matrix& b, float* panel) {
  const Index width = round_up(b.columns, kLanes);
  if (b.row_step != 1 || b.column_step == 1) {
    for (Index k = 0; k < b.rows; ++k) {
      for_each_vector(b.columns, [&](Index column, int lanes) INLINED {
        store(panel + k * width + column, load_strided(b.at(k, column), b.column_step, lanes));
      });
    }
    return;
  }
  for (Index column = 0; column < b.columns; column += kLanes) {
    const int present = lanes_of(b.columns - column);
    for_each_vector(b.rows, [&](Index k, int lanes) INLINED {
      Vec square[kLanes];
      const float* from = b.at(k, column);
      UNROLLED for (int line = 0; line < kLanes; ++line, from += b.column_step) {
        square[line] = line < present ? load(from, lanes) : Vec{};
      }
      transpose(square);
      UNROLLED for (int line = 0; line < kLanes; ++line) {
        if (line < lanes) store(panel + (k + line) * width + column, square[line]);
      }
    });
  }
}

// Whole panels of a row-major matrix are filled row by row, so that memory is read in order.
inline void pack_panels(const Matrix& b, float* packed) {
  constexpr Index kRowsAhead = 4;
  const Index streamed = b.column_step == 1 ? b.columns / kPanelWidth * kPanelWidth : 0;
  for (Index k = 0; k < b.rows && streamed; ++k) {
    for (Index column = 0; column < streamed; column += kPanelWidth) {
      const float* const from = b.at(k, 0) + column;
      UNROLLED for (Index line = 0; line < kPanelWidth; line += 16) {
        __builtin_prefetch(from + kRowsAhead * b.row_step + line);
      }
      __builtin_memcpy(packed + column * b.rows + k * kPanelWidth, from,
                       kPanelWidth * sizeof(float));
    }
  }
  for (Index column = streamed; column < b.columns; column += kPanelWidth) {
    pack_panel(b.block(0, column, b.rows, kPanelWidth), packed + column * b.rows);
  }
}

// Where a tile of the result goes, and what it is added to: nothing, a bias row, or itself.
struct Target {
  float* data;
  Index row_step;
  const float* addend;
  Index addend_step;
};

template <int Rows, int Vectors>
__attribute__((noinline)) void multiply_tile(const Matrix& a, const float* panel, Index panel_step,
                                             Index columns, const Target& c) {
  Vec sums[Rows][Vectors] = {};
  // Another core may hold these lines, and takes as long to give them up as the tile takes.
  UNROLLED for (int row = 0; row < Rows; ++row) {
    UNROLLED for (int at = 0; at < Vectors * kLanes; at += 16) {
      __builtin_prefetch(c.data + row * c.row_step + at, 1);
    }
  }
  const float* column = a.data;
  const Index row_step = a.row_step, column_step = a.column_step;
  for (Index k = a.columns; k > 0; --k, column += column_step, panel += panel_step) {
    add_outer_product(sums, [&](int row) INLINED { return column[row * row_step]; }, panel);
  }
  const Target target = c;
  const int last = columns - (Vectors - 1) * kLanes;
  UNROLLED for (int row = 0; row < Rows; ++row) {
    UNROLLED for (int vector = 0; vector < Vectors; ++vector) {
      const int lanes = vector == Vectors - 1 ? last : kLanes;
      Vec value = sums[row][vector];
      if (target.addend) {
        value += load(target.addend + row * target.addend_step + vector * kLanes, lanes);
      }
      store(target.data + row * target.row_step + vector * kLanes, value, lanes);
    }
  }
}

// Who is told of rows of a block as soon as they are complete, and still in the cache.
struct Follower {
  static constexpr int kMaxStreams = 4;

  void (*take)(void* context, Index row, Index height);
  void* context;
  // The arrays that it will go through beside the block, each from the block's corner.
  int streams;
  const float* corners[kMaxStreams];
  Index row_steps[kMaxStreams];
};

ALWAYS_INLINE void prefetch_tile(const float* corner, Index row_step, Index rows, Index columns) {
  for (Index row = 0; row < rows; ++row, corner += row_step) {
    for (Index column = 0; column < columns; column += 16)
      __builtin_prefetch(corner + column, 0, 2);
  }
}

// The rows of B that one pass multiplies: packed in panels, or else `row_step` apart.
struct Panels {
  const float* data;
  Index columns, row_step;
};

// Multiplies up to kRows rows of A, which start at `row` of the block, by every panel.
inline void multiply_strip(const Matrix& a, const Panels& b, Target c, Index row,
                           const Follower& follower) {
  for (Index column = 0; column < b.columns; column += kPanelWidth) {
    const Index width = smaller(kPanelWidth, b.columns - column);
    for (int each = 0; each < follower.streams; ++each) {
      const Index step = follower.row_steps[each];
      prefetch_tile(follower.corners[each] + row * step + column, step, a.rows, width);
    }
    with_constant<kRows>(a.rows, [&](auto rows) {
      with_constant<kVectors>(divide_up(width, kLanes), [&](auto vectors) {
        const float* const panel = b.data + (b.row_step ? column : column * a.columns);
        const Index step = b.row_step ? b.row_step : vectors.value * kLanes;
        multiply_tile<rows.value, vectors.value>(a, panel, step, width, c);
      });
    });
    c.data += kPanelWidth;
    if (c.addend) c.addend += kPanelWidth;
  }
}

// Copies up to kBand rows of a transposed A into strips, so that each cache line is fetched once.
inline void pack_band(const Matrix& a, float* strips) {
  constexpr int kMoved = 8;  // Whole vectors are quicker to move, and the excess is overwritten.
  for (Index k = 0; k < a.columns; ++k) {
    const float* const from = a.at(0, k);
    __builtin_prefetch(from + kBand, 0, 2);
    __builtin_prefetch(from + 2 * kBand - 1, 0, 2);
    for (Index row = 0; row < a.rows; row += kRows) {
      float* const to = strips + row / kRows * kStripSize + k * kRows;
      if (row + kMoved <= a.rows) {
        __builtin_memcpy(to, from + row, kMoved * sizeof(float));
      } else if (row + kRows == a.rows) {
        __builtin_memcpy(to, from + row, kRows * sizeof(float));
      } else {
        copy_row(to, from + row, 1, smaller<Index>(kRows, a.rows - row));
      }
    }
  }
}

// For a few rows against a transposed B, where packing would cost more than the product.
// The columns that are read together lie far apart. Each then runs on into its neighbour, and
// memory serves a few long streams faster than many short ones.
inline void multiply_by_dots(const Matrix& a, const Matrix& b, const Target& c) {
  constexpr int kStreams = 4;
  constexpr Index kFloatsAhead = 256;
  const Index apart = divide_up(b.columns, kStreams);
  for (Index leftmost = 0; leftmost < apart; ++leftmost) {
    const float* streams[kStreams];
    UNROLLED for (int each = 0; each < kStreams; ++each) {
      streams[each] = b.at(0, smaller(leftmost + each * apart, b.columns - 1));
    }
    for (Index row = 0; row < a.rows; ++row) {
      Vec totals[kStreams] = {};
      for (Index start = 0; start < a.columns; start += kLanes * kMaxDepth) {
        Vec sums[kStreams] = {};
        const Index length = smaller(kLanes * kMaxDepth, a.columns - start);
        for_each_vector(length, [&](Index k, int lanes) INLINED {
          const Vec left = load(a.at(row, 0) + start + k, lanes);
          UNROLLED for (int each = 0; each < kStreams; ++each) {
            __builtin_prefetch(streams[each] + start + k + kFloatsAhead, 0, 2);
            sums[each] += left * load(streams[each] + start + k, lanes);
          }
        });
        UNROLLED for (int each = 0; each < kStreams; ++each) totals[each] += sums[each];
      }
      UNROLLED for (int each = 0; each < kStreams; ++each) {
        const Index column = leftmost + each * apart;
        if (column >= b.columns) break;
        const float addend = c.addend ? c.addend[column] : 0;
        c.data[row * c.row_step + column] = sum_lanes(totals[each])[0] + addend;
      }
    }
  }
}

// Computes one block of a Partition, on one thread.
inline void multiply_block(const Matrix& a, const Matrix& b, const Target& c,
                           const Follower& follower = {}) {
  if (a.rows <= 2 && a.column_step == 1 && b.row_step == 1 && a.columns >= kLanes) {
    multiply_by_dots(a, b, c);
    if (follower.take) follower.take(follower.context, 0, a.rows);
    return;
  }
  const Index depth = even_piece(a.columns, kMaxDepth);
  // Packing pays only if B has to be turned, has a ragged edge, or would crowd the level-1 cache.
  const bool in_place = b.column_step == 1 && b.columns % kLanes == 0 && b.row_step > 0 &&
                        b.rows * b.row_step <= kSmallBlock;
  const SmallScratch<float, kSmallBlock> packed(in_place ? 0 : depth * round_up(b.columns, kLanes));
  const bool packs_a =
      a.row_step == 1 && a.column_step != 1 && a.columns * a.column_step > kSmallBlock;
  const SmallScratch<float, 1> strips(packs_a ? kBand / kRows * kStripSize : 0);
  const Follower nobody = {};
  for (Index k = 0; k == 0 || k < a.columns; k += depth) {
    if (!in_place) pack_panels(b.block(k, 0, depth, b.columns), packed);
    const Panels panels = {in_place ? b.at(k, 0) : packed, b.columns, in_place ? b.row_step : 0};
    const Follower& next = k + depth >= a.columns ? follower : nobody;
    for (Index first = 0; first < a.rows; first += kBand) {
      const Matrix band = a.block(first, k, kBand, depth);
      if (packs_a) pack_band(band, strips);
      // Strips are of equal height, as a low one at the end would wait on its own sums.
      const Index height = packs_a ? kRows : even_piece(band.rows, kRows);
      for (Index row = 0; row < band.rows; row += height) {
        Matrix strip = band.block(row, 0, height, depth);
        if (packs_a)
          strip = {strips + row / kRows * kStripSize, strip.rows, strip.columns, 1, kRows};
        float* const out = c.data + (first + row) * c.row_step;
        const Target target = {out, c.row_step, k ? out : c.addend, k ? c.row_step : 0};
        multiply_strip(strip, panels, target, first + row, next);
      }
      if (next.take) next.take(next.context, first, band.rows);
    }
  }
}

inline Index work_of(const Matrix& a, const Matrix& b) {
  return a.rows * b.columns * (a.columns + kLanes) / kLanes + a.columns * (a.rows + b.columns);
}

// The blocks of a result, and how many groups of them run side by side.
struct Partition {
  Index height, width, across, blocks, parts;

  // Threads that split the rows each pack all of B, and those that split the columns read all of A.
  Partition(const Matrix& a, const Matrix& b, Index threads)
      : height(a.rows), width(b.columns), across(1), blocks(1), parts(1) {
    const Index rows = a.rows, columns = b.columns;
    const Index widest = 2 * a.columns <= kMaxDepth ? 2 * kMaxWidth : kMaxWidth;
    if (threads == 1 && columns <= widest) return;
    const Index panels = divide_up(columns, kPanelWidth);
    across = divide_up(columns, widest);
    // A weight's gradient goes by rows, as its update and its product with the next batch do. The
    // weight then stays in the cache of one core, which may be far from the others.
    const bool is_gradient = a.row_step == 1 && rows >= 128 * threads;
    if (rows < 2 * columns && !is_gradient) across = smaller(round_up(across, threads), panels);
    width = round_up(divide_up(columns, across), across < panels ? kLanes : kPanelWidth);
    across = divide_up(columns, width);
    Index down = across % threads == 0 ? 1 : across > threads ? 2 : divide_up(threads, across);
    if (is_gradient) down = threads;
    // Spare blocks let a thread that is ahead help one behind, if each repays its packing.
    if (threads > 1) down *= larger<Index>(1, smaller<Index>(4, rows / down / 256));
    height = round_up(divide_up(rows, down), kRows);
    blocks = divide_up(rows, height) * across;
    parts = threads == 1 ? 1 : blocks;
  }

  // Calls body(part, row, column) with the corner of each block.
  template <typename Body>
  void for_each_block(const Body& body) const {
    if (blocks == 1) return body(0, 0, 0);
    run_parts(parts, blocks, [&](Index part, Index begin, Index end) {
      for (Index block = begin; block < end; ++block) {
        body(part, block / across * height, block % across * width);
      }
    });
  }
};

inline void multiply(const Matrix& a, const Matrix& b, const float* bias, float* out,
                     Index threads);

// For a small result of long sums, such as a weight's gradient. Each thread takes a stretch of the
// sums, so nothing is packed twice, and it reads the rows of the batch that it has just written.
inline void multiply_by_stretches(const Matrix& a, const Matrix& b, const float* bias, float* out,
                                  Index threads) {
  const Index size = a.rows * b.columns;
  const Scratch<float> others((threads - 1) * size);
  run_parts(threads, a.columns, [&](Index part, Index begin, Index end) {
    multiply(a.block(0, begin, a.rows, end - begin), b.block(begin, 0, end - begin, b.columns),
             part ? nullptr : bias, part ? others + (part - 1) * size : out, 1);
  });
  parallel_for(size, threads, [&](Index begin, Index end) {
    for (Index part = 0; part < threads - 1; ++part) {
      const float* const more = others + part * size + begin;
      for_each_vector(end - begin, [&](Index at, int lanes) INLINED {
        store(out + begin + at, load(out + begin + at, lanes) + load(more + at, lanes), lanes);
      });
    }
  });
}

// Sets the row-major matrix `out` to a @ b, plus a row `bias` unless that is null.
inline void multiply(const Matrix& a, const Matrix& b, const float* bias, float* out,
                     Index threads) {
  if (a.rows == 0 || b.columns == 0) return;
  if (b.columns == 1 && a.rows > 1 && !bias) {  // A column is a row, and rows fill the lanes.
    return multiply(b.transposed(), a.transposed(), nullptr, out, threads);
  }
  if (4 * b.columns <= kLanes && a.rows >= kLanes && a.row_step == 1 && !bias) {  // Nearly so.
    const SmallScratch<float, kSmallBlock> turned(a.rows * b.columns);
    multiply(b.transposed(), a.transposed(), nullptr, turned, threads);
    for (Index column = 0; column < b.columns; ++column) {
      for (Index row = 0; row < a.rows; ++row)
        out[row * b.columns + column] = turned[column * a.rows + row];
    }
    return;
  }
  if (threads > 1 && a.columns >= threads * larger(kMaxDepth, larger(a.rows, b.columns))) {
    return multiply_by_stretches(a, b, bias, out, threads);
  }
  const Partition split(a, b, threads);
  split.for_each_block([&](Index, Index row, Index column) {
    const Target target = {out + row * b.columns + column, b.columns,
                           bias ? bias + column : nullptr, 0};
    multiply_block(a.block(row, 0, split.height, a.columns),
                   b.block(0, column, b.rows, split.width), target);
  });
}

inline void multiply(const Matrix& a, const Matrix& b, const float* bias, float* out) {
  multiply(a, b, bias, out, threads_for(work_of(a, b)));
}

}  // namespace gemm
