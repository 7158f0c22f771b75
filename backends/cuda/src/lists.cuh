// Kernels over many gapless arrays at once, a piece of one for each block. See kernels/lists.py.
#pragma once

#include "common.cuh"

template <int kCount>
struct Lanes {
  static constexpr int value = kCount;
};

// This block's elements. The blocks of the arrays in slot n end before ends[n].
template <int kPiece, int kThreads>
class Piece {
 public:
  template <int kSlots>
  DEVICE Piece(const Array<Index, kSlots>& sizes, const Array<int, kSlots>& ends) {
    const int block = blockIdx.x;
    for (int last = kSlots - 1; slot_ < last;) {
      const int middle = (slot_ + last) / 2;
      if (block < ends[middle]) {
        last = middle;
      } else {
        slot_ = middle + 1;
      }
    }
    start_ = Index{block - (slot_ ? ends[slot_ - 1] : 0)} * kPiece;
    size_ = min(sizes[slot_] - start_, Index{kPiece});
  }

  DEVICE int slot() const { return slot_; }

  // Returns where the piece starts in its array of a list, or null if the list is absent.
  template <typename T, int kSlots>
  DEVICE T* in(const Array<T*, kSlots>& list) const {
    return list[slot_] ? list[slot_] + start_ : nullptr;
  }

  // Calls visit(lanes, place) for the thread's share: 16 bytes at a time if every address allows
  // it, and one element at a time for the rest.
  template <typename Visit, typename T, typename... Others>
  DEVICE void for_each_pack(Visit visit, const T* first, const Others*... others) const {
    constexpr int kWidth = 16 / sizeof(T);
    const bool is_aligned = (Word(first) | ... | Word(others)) % 16 == 0;
    const int packed = is_aligned ? size_ / kWidth * kWidth : 0;
    for (int place = threadIdx.x * kWidth; place < packed; place += kThreads * kWidth) {
      visit(Lanes<kWidth>{}, place);
    }
    for (int place = packed + threadIdx.x; place < size_; place += kThreads) {
      visit(Lanes<1>{}, place);
    }
  }

 private:
  int slot_ = 0, size_;
  Index start_;
};
