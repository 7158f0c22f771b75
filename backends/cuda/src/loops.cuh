// How the threads of a generated loop share out its elements. See loops.py.
#pragma once

#include "teams.cuh"

#define EACH_LANE UNROLLED for (int lane = 0; lane < kWidth; ++lane)

// The first kKept dimensions are kept by the loop's sums, and the others are summed. A thread takes
// kWidth neighbours along dimension kInner, whose size is given in such packs. It stays at one kept
// place, and steps through its share of the summed ones.
//
// A block is kKeptLanes by kSummedLanes threads, with those along kInner side by side. With
// kSpansRows it holds all the kept places, and its threads keep in step so that rows can be summed.
template <typename Offset, int kRank, int kKept, int kInner, int kWidth, int kKeptLanes,
          int kSummedLanes, bool kSpansRows>
class Walk {
 public:
  using Vector = Array<Offset, kRank>;

  DEVICE explicit Walk(const Vector& sizes) : sizes_(sizes) {
    const int thread = threadIdx.x;
    summed_lane_ = kPacksAreKept ? thread / kKeptLanes : thread % kSummedLanes;
    const int kept_lane = kPacksAreKept ? thread % kKeptLanes : thread / kSummedLanes;
    const Offset kept = Offset(blockIdx.x) * kKeptLanes + kept_lane;
    has_place_ = kept < count<0, kKept>();
    locate<0, kKept>(has_place_ ? kept : 0);
    next_ = kKept == kRank ? 0 : Offset(blockIdx.y) * kSummedLanes + summed_lane_;
  }

  // Moves to the thread's next pack, and tells whether there is one.
  DEVICE bool advance() {
    const Offset summed = next_, end = count<kKept, kRank>();
    next_ += kKept == kRank ? 1 : Offset(gridDim.y) * kSummedLanes;
    is_active_ = has_place_ && summed < end;
    locate<kKept, kRank>(!kSpansRows || is_active_ ? summed : 0);
    return kSpansRows ? summed - summed_lane_ < end : is_active_;
  }

  // False for a thread that only keeps in step. It may read, but has nothing to write or add.
  DEVICE bool is_active() const { return !kSpansRows || is_active_; }

  template <int kDims = kRank>
  DEVICE Offset offset(const Vector& strides) const {
    Offset total = 0;
    UNROLLED for (int dim = 0; dim < kDims; ++dim) total += place_[dim] * strides[dim];
    return total;
  }

  template <typename T>
  DEVICE Array<Wide<T>, kWidth> gather(const T* array, const Vector& strides) const {
    Array<Wide<T>, kWidth> values;
    EACH_LANE values[lane] = widen(array[offset(strides) + lane * strides[kInner]]);
    return values;
  }

  template <typename T, typename Value>
  DEVICE void scatter(T* array, const Vector& strides, const Array<Value, kWidth>& values) const {
    EACH_LANE array[offset(strides) + lane * strides[kInner]] = narrow<T>(values[lane]);
  }

  template <typename Value>
  DEVICE Value row_sum(const Array<Value, kWidth>& values) const {
    return team_sum<kKeptLanes>(is_active_ ? sum_of(values) : Value(0));
  }

  // Adds up the block's totals. Each row of blocks writes its own part of `out`.
  template <typename T, typename Value>
  DEVICE void finish(T* out, const Vector& strides, Array<Value, kWidth> totals) const {
    out += Offset(blockIdx.y) * count<0, kKept>() * (kPacksAreKept ? kWidth : 1);
    out += offset<kKept>(strides);
    const bool writes = has_place_ && summed_lane_ == 0;
    if constexpr (kPacksAreKept) {
      add_across_lanes(totals);
      if (writes) EACH_LANE out[lane * strides[kInner]] = narrow<T>(totals[lane]);
    } else {
      const Value total = team_sum<kSummedLanes>(sum_of(totals));
      if (writes) *out = narrow<T>(total);
    }
  }

 private:
  static constexpr bool kPacksAreKept = kInner < kKept;

  template <int kFirst, int kEnd>
  DEVICE Offset count() const {
    Offset product = 1;
    UNROLLED for (int dim = kFirst; dim < kEnd; ++dim) product *= sizes_[dim];
    return product;
  }

  template <int kFirst, int kEnd>
  DEVICE void locate(Offset number) {
    UNROLLED for (int dim = kEnd - 1; dim >= kFirst; --dim) {
      const Offset outer = dim == kFirst ? 0 : quotient(number, sizes_[dim]);
      place_[dim] = (number - outer * sizes_[dim]) * (dim == kInner ? kWidth : 1);
      number = outer;
    }
  }

  // Unsigned division is the cheaper.
  static DEVICE int quotient(int x, int y) { return unsigned(x) / unsigned(y); }
  static DEVICE Index quotient(Index x, Index y) { return Word(x) / Word(y); }

  template <typename Value>
  DEVICE void add_across_lanes(Array<Value, kWidth>& totals) const {
    if constexpr (kSummedLanes > 1) {
      __shared__ Value handed[kWidth][kKeptLanes * kSummedLanes / 2];
      UNROLLED for (int half = kSummedLanes / 2; half > 0; half /= 2) {
        __syncthreads();
        if (half <= summed_lane_ && summed_lane_ < 2 * half) {
          EACH_LANE handed[lane][threadIdx.x - half * kKeptLanes] = totals[lane];
        }
        __syncthreads();
        if (summed_lane_ < half) EACH_LANE totals[lane] += handed[lane][threadIdx.x];
      }
    }
  }

  const Vector& sizes_;
  Vector place_;
  Offset next_;
  int summed_lane_;
  bool has_place_, is_active_;
};
