// Reading and writing slices by a vector of checked indices. Arrays have three dimensions, and are
// indexed along the middle one. Nothing is written in place while an error is pending.

#include "errors.cuh"

using Triple = Array<Index, 3>;

// Replaces an index that is out of range by 0, so that what follows stays in bounds.
KERNEL void check_index(const Index* index, Index step, Index* out, Index count, Index size,
                        Index lowest, Errors errors) {
  const Index place = thread_number();
  if (place >= count) return;
  const Index given = index[place * step];
  const bool is_valid = lowest <= given && given < size;
  if (!is_valid) errors.report(given, size, lowest);
  out[place] = !is_valid ? 0 : given < 0 ? given + size : given;
}

// The element that a thread handles, of the slices that are read or written.
struct Place {
  Index outer, middle, inner;
  bool exists;

  DEVICE explicit Place(const Triple& sizes) {
    const Word number = thread_number(), slice = number / Word(sizes[2]);
    inner = number - slice * sizes[2];
    outer = slice / Word(sizes[1]);
    middle = slice - outer * sizes[1];
    exists = outer < sizes[0];
  }

  DEVICE Index in(const Triple& strides, Index at) const {
    return outer * strides[0] + at * strides[1] + inner * strides[2];
  }
};

template <typename T, int kWidth>
KERNEL void take(const T* x, const Array<Index, 3>& strides, const Index* index, T* out,
                 const Array<Index, 3>& sizes) {
  const Place place(sizes);
  if (!place.exists) return;
  store(out + thread_number() * kWidth, load<kWidth>(x + place.in(strides, index[place.middle])));
}

// `owners` gives, for each index in use, the last place that has it. Null means that repeats do
// not matter.
template <typename T, int kWidth>
KERNEL void put(Updated<T>* x, const Array<Index, 3>& strides, const T* values,
                const Array<Index, 3>& value_strides, const Array<Index, 3>& sizes, Errors errors,
                const Index* index, const int* owners) {
  const Place place(sizes);
  if (!place.exists || errors.are_pending()) return;
  const Index at = index[place.middle];
  if (owners && owners[at] != place.middle) return;
  store(x + place.in(strides, at), load<kWidth>(values + place.in(value_strides, place.middle)));
}

// The first pass leaves any one of the places that have an index, and the second the last.
KERNEL void claim(const Index* index, int count, Updated<int>* owners, bool is_second_pass) {
  const Index place = thread_number();
  if (place >= count) return;
  int* owner = owners + index[place];
  if (!is_second_pass) {
    *owner = place;
  } else if (*owner < place) {
    atomicMax(owner, int(place));
  }
}

template <typename T>
KERNEL void add_atomically(Updated<T>* x, const Array<Index, 3>& strides, const T* values,
                           const Array<Index, 3>& value_strides, const Array<Index, 3>& sizes,
                           Errors errors, const Index* index) {
  const Place place(sizes);
  if (!place.exists || errors.are_pending()) return;
  atomicAdd(x + place.in(strides, index[place.middle]),
            values[place.in(value_strides, place.middle)]);
}

// The ordered route works on pairs of an index and its place, sorted by both.

using Pair = Array<Index, 2>;

// Sorts each block's indices, by counting those that go before each.
template <int kThreads>
KERNEL void sort_tiles(const Index* index, Index count, Index* pairs) {
  __shared__ Index tile[kThreads];
  const Index place = thread_number(), first = place - threadIdx.x;
  const Index own = tile[threadIdx.x] = place < count ? index[place] : 0;
  __syncthreads();
  if (place >= count) return;
  const int length = min(count - first, Index{kThreads});
  int rank = 0;
  for (int other = 0; other < length; ++other) rank += tile[other] < own + (other < threadIdx.x);
  store(pairs + 2 * (first + rank), Pair{{own, place}});
}

// Merges neighbouring sorted runs. Each pair finds by bisection how many of the other run it
// follows.
KERNEL void merge_runs(const Index* pairs, Index count, Index run, Index* merged) {
  const Index place = thread_number();
  if (place >= count) return;
  const Pair own = load<2>(pairs + 2 * place);
  const Index start = place & -run, other = start ^ run, bound = own[0] + (other < start);
  Index low = other, high = min(other + run, count);
  while (low < high) {
    const Index middle = (low + high) / 2;
    if (pairs[2 * middle] < bound) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  store(merged + 2 * (min(start, other) + (place - start) + (low - other)), own);
}

template <typename T, int kWidth>
KERNEL void put_sorted(Updated<T>* x, const Array<Index, 3>& strides, const T* values,
                       const Array<Index, 3>& value_strides, const Array<Index, 3>& sizes,
                       Errors errors, const Index* pairs) {
  const Place place(sizes);
  if (!place.exists || errors.are_pending()) return;
  const Pair own = load<2>(pairs + 2 * place.middle);
  if (place.middle + 1 < sizes[1] && pairs[2 * (place.middle + 1)] == own[0]) return;
  store(x + place.in(strides, own[0]), load<kWidth>(values + place.in(value_strides, own[1])));
}

// The thread at the first of some equal indices adds all their values, in the order given.
template <typename T>
KERNEL void add_sorted(Updated<T>* x, const Array<Index, 3>& strides, const T* values,
                       const Array<Index, 3>& value_strides, const Array<Index, 3>& sizes,
                       Errors errors, const Index* pairs) {
  const Place place(sizes);
  if (!place.exists || errors.are_pending()) return;
  const Index at = pairs[2 * place.middle];
  if (place.middle > 0 && pairs[2 * (place.middle - 1)] == at) return;
  T& target = x[place.in(strides, at)];
  Wide<T> total = widen(target);
  const auto has_index = [&](Index nth) {
    return nth < sizes[1] && pairs[2 * nth] == at;
  };
  const auto value_of = [&](Index nth) {
    return widen(values[place.in(value_strides, pairs[2 * nth + 1])]);
  };
  // An index may come thousands of times, as padding does, so several loads wait together.
  constexpr int kTogether = 8;
  Index next = place.middle;
  for (; has_index(next + kTogether - 1); next += kTogether) {
    UNROLLED for (int nth = 0; nth < kTogether; ++nth) total += value_of(next + nth);
  }
  for (; has_index(next); ++next) total += value_of(next);
  target = narrow<T>(total);
}
