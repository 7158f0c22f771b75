// Products on one thread, for kernels that lay out their own right-hand factors and reuse them.
#pragma once

#include "gemm.h"

namespace panels {

constexpr int kRows = 6;
constexpr Index kWidth = gemm::kPanelWidth;
// Longer sums are split, which keeps them accurate and their part of the factor in cache.
constexpr Index kMaxDepth = 256;

// Rows of adjacent floats.
struct Rows {
  float* data;
  Index step;

  float* operator[](Index row) const { return data + row * step; }
  Rows from(Index row, Index column) const { return {data + row * step + column, step}; }
  Matrix matrix(Index rows, Index columns) const { return {data, rows, columns, step, 1}; }
};

// Scratch rows, padded to whole vectors.
class Sheet : public Rows {
 public:
  Sheet(Index rows, Index width) : memory_(rows * round_up(width, kLanes)) {
    data = memory_;
    step = round_up(width, kLanes);
  }

 private:
  Scratch<float> memory_;
};

// `a` has a whole number of tiles' rows.
template <int Height, int Vectors>
__attribute__((noinline)) void multiply_tiles(const Matrix& a, Rows b, int last_lanes, Rows c,
                                              bool adds) {
  const Index row_step = a.row_step, column_step = a.column_step;
  for (Index top = 0; top < a.rows; top += Height) {
    Vec sums[Height][Vectors] = {};
    const float *column = a.at(top, 0), *line = b.data;
    Index remaining = a.columns;
    do {
      add_outer_product(sums, [&](int row) INLINED { return column[row * row_step]; }, line);
      column += column_step, line += b.step;
    } while (--remaining);
    float* to = c[top];
    UNROLLED for (int row = 0; row < Height; ++row, to += c.step) {
      UNROLLED for (int vector = 0; vector < Vectors; ++vector) {
        const int lanes = vector == Vectors - 1 ? last_lanes : kLanes;
        Vec sum = sums[row][vector];
        if (adds) sum += load(to + vector * kLanes, lanes);
        store(to + vector * kLanes, sum, lanes);
      }
    }
  }
}

// Sets `c` to a @ b, or adds that to it. The rows of `b` are padded to whole vectors.
__attribute__((noinline)) inline void multiply(const Matrix& a, Rows b, Index columns, Rows c,
                                               bool adds) {
  if (a.rows == 0) return;
  // Tiles of two heights that differ by one, as a low tile at the end would be slow.
  const Index tiles = divide_up(a.rows, kRows), height = divide_up(a.rows, tiles);
  const Index tall = (a.rows - tiles * (height - 1)) * height;
  const Index depth = even_piece(a.columns, kMaxDepth);
  for (Index column = 0; column < columns; column += kWidth) {
    const Index width = smaller(kWidth, columns - column), vectors = divide_up(width, kLanes);
    for (Index k = 0; k < a.columns; k += depth) {
      for (Index top = 0; top < a.rows; top = top ? a.rows : tall) {
        const Matrix part = a.block(top, k, top ? a.rows : tall, depth);
        with_constant<kRows>(top ? height - 1 : height, [&](auto rows) {
          with_constant<kWidth / kLanes>(vectors, [&](auto count) {
            multiply_tiles<rows.value, count.value>(part, b.from(k, column),
                                                    width - (vectors - 1) * kLanes,
                                                    c.from(top, column), adds || k);
          });
        });
      }
    }
  }
}

// A matrix stored as gapless panels of kWidth columns, so that a product reads it in order.
struct Packed {
  float* data;
  Index rows, columns;

  static Index size(Index rows, Index columns) { return rows * round_up(columns, kLanes); }

  // The columns from this one to the end of its panel.
  Rows from(Index column) const {
    const Index start = column / kWidth * kWidth;
    return {data + start * rows + column - start,
            smaller(kWidth, round_up(columns, kLanes) - start)};
  }

  __attribute__((noinline)) void pack(const Matrix& source) const {
    for (Index column = 0; column < columns; column += kWidth) {
      gemm::pack_panel(source.block(0, column, rows, kWidth), from(column).data);
    }
  }
};

// Uses as many rows of `b` as `a` has columns.
inline void multiply(const Matrix& a, const Packed& b, Rows c, bool adds) {
  for (Index column = 0; column < b.columns; column += kWidth) {
    multiply(a, b.from(column), smaller(kWidth, b.columns - column), c.from(0, column), adds);
  }
}

}  // namespace panels
