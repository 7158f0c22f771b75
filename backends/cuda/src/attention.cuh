// What both routes of attention share. An operand has leading dimensions, which number the heads in
// row-major order, and then a matrix. `shape` is that of the scores: (..., queries, keys).
#pragma once

#include "teams.cuh"

template <int kRank>
DEVICE Index offset_of_head(unsigned head, const Array<int, kRank>& shape,
                            const Array<Index, kRank>& strides) {
  Index offset = 0;
  UNROLLED for (int dim = kRank - 3; dim > 0; --dim) {
    offset += head % shape[dim] * strides[dim];
    head /= shape[dim];
  }
  return offset + head * strides[0];
}

// Scales the product of a query and a key, and applies an element of a mask.
template <typename Number>
DEVICE Number masked(Number product, Number scale, bool is_allowed) {
  return is_allowed ? product * scale : -infinity();
}

template <typename Number, typename Bias>
DEVICE Number masked(Number product, Number scale, Bias bias) {
  return fma(product, scale, Number(widen(bias)));
}

// Returns what to subtract from scores before `exp`, so that a row of -inf gives zeros.
template <typename Number>
DEVICE Number shift_for(Number largest) {
  return largest == -infinity() ? 0 : largest;
}

// The weights that dropout keeps, as attention_dropout.cu lays them out, and what it scales them
// by.
template <typename Number>
struct Dropout {
  const unsigned* survivors;
  int pitch;
  Number gain;

  DEVICE Dropout(const unsigned* survivors, const Array<int, 2>& words_and_pitch, int head,
                 Number gain)
      : survivors(survivors + Index{head} * words_and_pitch[0] * words_and_pitch[1]),
        pitch(words_and_pitch[1]),
        gain(gain) {}

  // Returns the bits of a query from one key up to the next multiple of 32.
  DEVICE unsigned bits_from(int query, unsigned key) const {
    return survivors[Index{key / 32} * pitch + query] >> key % 32;
  }

  DEVICE Number factor(unsigned bits, int bit) const { return bits >> bit & 1 ? gain : 0; }
};
