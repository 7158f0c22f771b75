// Runs a generated loop over arrays of one shape, in pieces and on threads.
#pragma once

#include "array.h"
#include "simd.h"
#include "sweep.h"

using AnyArrays = List<Strided<char>>;

// The arrays have at least two dimensions, and lanes run along the last. A line runs along it too,
// or if `downwards` along the one before. The last arrays receive sums, and have stride 0 along the
// dimensions that are summed, lines among them.
class Nest {
 public:
  static constexpr int kMaxArrays = 64;  // MAX_LOOP_ARRAYS in planning.py.

  Nest(Index body, bool downwards, const AnyArrays& arrays, const List<Index>& sum_sizes)
      : body_(reinterpret_cast<LoopBody>(body)),
        downwards_(downwards),
        arrays_(arrays),
        sum_sizes_(sum_sizes),
        first_sum_(arrays.count - sum_sizes.count),
        height_(arrays[0].size(-2)),
        width_(arrays[0].size(-1)) {
    for (Index each = 0; each < arrays.count; ++each) {
      lane_steps_[each] = step(each, arrays[each].ndim - 1);
      vector_steps_[each] = lane_steps_[each] * kLanes;
      row_steps_[each] = step(each, arrays[each].ndim - 2);
    }
    if (sum_sizes.count == 0) return;
    const Strided<char>& sum = arrays[first_sum_];
    for (int dim = 0; dim < sum.ndim; ++dim) totals_ *= sum.byte_strides[dim] ? sum.size(dim) : 1;
  }

  // The running totals of all sums, in some copies for threads to work on.
  class Totals {
   public:
    Totals(const Nest& nest, Index copies)
        : nest_(nest),
          copies_(copies),
          size_(round_up(nest.totals_ * nest.sum_sizes_.count, 8)),
          all_(copies * size_) {
      __builtin_memset(all_, 0, copies * size_ * sizeof(double));
    }

    double* of(Index copy) const { return all_ + copy * size_; }

    // Adds up the copies, and rounds them into the arrays for the sums.
    void store() const {
      for (Index copy = 1; copy < copies_; ++copy) {
        for (Index at = 0; at < size_; ++at) all_[at] += of(copy)[at];
      }
      for (Index sum = 0, count = nest_.totals_; sum < nest_.sum_sizes_.count; ++sum) {
        const double* const from = all_ + sum * count;
        char* const out = nest_.arrays_[nest_.first_sum_ + sum].data;
        if (nest_.sum_sizes_[sum] == sizeof(double)) {
          __builtin_memcpy(out, from, count * sizeof(double));
        } else {
          for (Index at = 0; at < count; ++at) reinterpret_cast<float*>(out)[at] = from[at];
        }
      }
    }

   private:
    const Nest& nest_;
    const Index copies_, size_;
    const SmallScratch<double, 512> all_;
  };

  // Covers a rectangle of the last two dimensions, at one position `plane` of the others.
  void cover(Index plane, Index row, Index column, Index height, Index width,
             double* totals) const {
    char* starts[kMaxArrays];
    for (Index each = 0; each < arrays_.count; ++each) {
      char* const origin = each < first_sum_
                               ? arrays_[each].data
                               : reinterpret_cast<char*>(totals + (each - first_sum_) * totals_);
      starts[each] = origin + row * row_steps_[each] + column * lane_steps_[each];
    }
    for (int dim = arrays_[0].ndim - 3; plane > 0; plane /= arrays_[0].size(dim--)) {
      const Index position = plane % arrays_[0].size(dim);
      for (Index each = 0; each < arrays_.count; ++each) starts[each] += position * step(each, dim);
    }
    const Index whole = width / kLanes;
    if (whole) sweep(starts, height, whole, kLanes);
    if (width % kLanes == 0) return;
    for (Index each = 0; each < arrays_.count; ++each) starts[each] += whole * vector_steps_[each];
    sweep(starts, height, 1, width % kLanes);
  }

  void run(Index work_per_element) const {
    const Index count = arrays_[0].count(), planes = count / (height_ * width_);
    if (planes == 1 && count * work_per_element < kWorkPerThread && height_ <= kTallestPiece &&
        width_ <= kLongestLine) {
      const Totals totals(*this, 1);
      cover(0, 0, 0, height_, width_, totals.of(0));
      return totals.store();
    }
    const Index piece_width =
        round_up(even_piece(width_, downwards_ ? 1024 : kLongestLine), kLanes);
    const Index piece_height =
        smaller(larger<Index>(4096 / piece_width, downwards_ ? 16 : 1), kTallestPiece);
    const Index down = divide_up(height_, piece_height), across = divide_up(width_, piece_width);
    const auto cover_pieces = [&](Index begin, Index end, double* totals) {
      for (Index piece = begin; piece < end; ++piece) {
        const Index row = piece / across % down * piece_height;
        const Index column = piece % across * piece_width;
        cover(piece / (across * down), row, column, smaller(piece_height, height_ - row),
              smaller(piece_width, width_ - column), totals);
      }
    };
    const Index pieces = planes * down * across, work = count * work_per_element;
    if (sum_sizes_.count == 0) {
      return parallel_for(pieces, work / pieces,
                          [&](Index begin, Index end) { cover_pieces(begin, end, nullptr); });
    }
    // Threads that split a dimension which is kept touch different totals, and can share them.
    const bool shares = arrays_[first_sum_].byte_strides[0] != 0;
    const Index units = !shares ? pieces : arrays_[0].ndim == 2 ? down : arrays_[0].size(0);
    const Index most = shares ? units : smaller(units, larger<Index>(count / (8 * totals_), 1));
    const Index parts = smaller(threads_for(work), most);
    const Totals totals(*this, shares ? 1 : parts);
    run_parts(parts, units, [&](Index part, Index begin, Index end) {
      const Index each = pieces / units;
      cover_pieces(begin * each, end * each, totals.of(shares ? 0 : part));
    });
    totals.store();
  }

 private:
  // A line is summed in single precision, so it must be short.
  static constexpr Index kLongestLine = 256 * kLanes, kTallestPiece = 128;

  Index step(Index array, int dim) const {
    const Index bytes = arrays_[array].byte_strides[dim];
    return array < first_sum_ ? bytes : bytes * (sizeof(double) / sum_sizes_[array - first_sum_]);
  }

  void sweep(char* const* starts, Index height, Index vectors, int lanes) const {
    body_(downwards_
              ? Sweep{starts, vector_steps_, row_steps_, lane_steps_, vectors, height, lanes}
              : Sweep{starts, row_steps_, vector_steps_, lane_steps_, height, vectors, lanes});
  }

  const LoopBody body_;
  const bool downwards_;
  const AnyArrays& arrays_;
  const List<Index>& sum_sizes_;
  const Index first_sum_, height_, width_;
  Index totals_ = 1;
  Index lane_steps_[kMaxArrays], vector_steps_[kMaxArrays], row_steps_[kMaxArrays];
};
