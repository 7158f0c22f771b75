// Copying a matrix between any two layouts.
#pragma once

#include "simd.h"

#define NEVER_INLINE __attribute__((noinline))
#define NOT_UNROLLED _Pragma("GCC unroll 1")

// Hides a value from the optimiser, which would otherwise turn one running index into many.
#define OPAQUE(variable) asm("" : "+r"(variable))

// Where the elements of a matrix lie.
struct Plane {
  float* data;
  Index row_step, column_step;

  float* at(Index row, Index column) const { return data + row * row_step + column * column_step; }
  Plane transposed() const { return {data, column_step, row_step}; }
};

// Reads up to a vector of lines of up to a vector each, and writes them as columns.
ALWAYS_INLINE void transpose_square(const float* from, Index from_step, float* to, Index to_step,
                                    int lines, int length) {
  Vec square[kLanes];
  UNROLLED for (int line = 0; line < kLanes; ++line) {
    square[line] = load(from, length);
    from += line + 1 < lines ? from_step : 0;
  }
  transpose(square);
  UNROLLED for (int line = 0; line < kLanes; ++line, to += to_step) {
    if (line == length) break;
    store(to, square[line], lines);
  }
}

struct ReversedLanes {
  static constexpr int source(int lane) { return kLanes - 1 - lane; }
};

// Reads downwards from `from`. The row fills a vector at least, so the last may overlap another.
inline void reverse_row(float* to, const float* from, Index length) {
  for (Index start = 0; start < length; start += kLanes) {
    const Index at = smaller(start, length - kLanes);
    const Vec values = load(from - at - (kLanes - 1));
    store(to + at, shuffle<ReversedLanes>(values, values, kEachLane));
  }
}

NEVER_INLINE inline void copy_matrix(Plane from, Plane to, Index rows, Index columns) {
  if (columns == 1 || (rows > 1 && to.row_step == 1 && to.column_step != 1)) {
    from = from.transposed(), to = to.transposed();
    const Index length = rows;
    rows = columns, columns = length;
  }
  if (to.column_step == 1 && from.column_step == 1) {
    if (to.row_step == columns && from.row_step == columns) columns *= rows, rows = 1;
    for (Index row = 0; row < rows; ++row) {
      copy_row(to.at(row, 0), from.at(row, 0), 1, columns);
    }
  } else if (to.column_step == 1 && from.column_step == -1 && columns >= kLanes) {
    for (Index row = 0; row < rows; ++row) reverse_row(to.at(row, 0), from.at(row, 0), columns);
  } else if (columns <= kLanes / 4 && rows > columns) {
    for (Index column = 0; column < columns; ++column) {
      const float* source = from.at(0, column);
      float* target = to.at(0, column);
      _Pragma("GCC unroll 4") for (Index row = 0; row < rows;
                                   ++row, source += from.row_step, target += to.row_step) {
        *target = *source;
        OPAQUE(source);
      }
    }
  } else if (to.column_step == 1 && from.row_step == 1 && rows > 1) {
    for (Index row = 0; row < rows; row += kLanes) {
      for (Index column = 0; column < columns; column += kLanes) {
        const int lines = lanes_of(columns - column), length = lanes_of(rows - row);
        const float* const corner = from.at(row, column);
        if (lines == kLanes && length == kLanes) {
          transpose_square(corner, from.column_step, to.at(row, column), to.row_step, kLanes,
                           kLanes);
        } else {
          transpose_square(corner, from.column_step, to.at(row, column), to.row_step, lines,
                           length);
        }
      }
    }
  } else {
    for (Index row = 0; row < rows; ++row) {
      if (to.column_step == 1) {
        copy_row(to.at(row, 0), from.at(row, 0), from.column_step, columns);
        continue;
      }
      for (Index column = 0; column < columns; ++column) {
        *to.at(row, column) = *from.at(row, column);
      }
    }
  }
}
