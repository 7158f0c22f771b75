// The innermost step of matrix products and convolutions.
#pragma once

#include "simd.h"

// Adds column(row) * line[lane] to a tile of sums that lives in registers.
template <int Rows, int Vectors, typename Column>
ALWAYS_INLINE void add_outer_product(Vec (&sums)[Rows][Vectors], const Column& column,
                                     const float* line) {
  Vec factors[Vectors];
  UNROLLED for (int vector = 0; vector < Vectors; ++vector) {
    factors[vector] = load(line + vector * kLanes);
#if defined(__x86_64__)
    // In a small tile GCC would load it again for each row.
    if constexpr (Rows > 2) asm("" : "+v"(factors[vector]));
#endif
  }
  UNROLLED for (int row = 0; row < Rows; ++row) {
    const Vec factor = constant(column(row));
    UNROLLED for (int vector = 0; vector < Vectors; ++vector) {
      sums[row][vector] += factor * factors[vector];
    }
  }
}
