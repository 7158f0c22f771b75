// Extremes and running sums along the middle dimension of three. Each line is cut into stretches,
// and each stretch goes to a team. See kernels/lines.py.

#include "rows.cuh"

// `sizes` are the array's. Neighbouring teams have neighbouring places in the last dimension.
template <int kTeam>
struct Stretch {
  Index number;  // Its place in an array of shape (sizes[0], stretches, sizes[2]).
  Index outer, first, inner;
  int length;  // 0 for teams past the end.

  DEVICE Stretch(const Array<Index, 3>& sizes, int longest) : number(thread_number() / kTeam) {
    const Index stretches = (sizes[1] + longest - 1) / longest, line = number / sizes[2];
    inner = number - line * sizes[2];
    outer = line / stretches;
    first = (line - outer * stretches) * longest;
    length = outer < sizes[0] ? min(sizes[1] - first, Index{longest}) : 0;
  }

  DEVICE Index start(const Array<Index, 3>& strides) const {
    return length ? outer * strides[0] + first * strides[1] + inner * strides[2] : 0;
  }
};

// A NaN beats every number.
template <bool kLargest, typename T>
DEVICE bool beats(T x, T y) {
  return y == y && !(kLargest ? x <= y : x >= y);
}

// Writes the extreme of each stretch and the first place that has it, unless those are null. If `x`
// holds the extremes of an earlier pass, `origins` holds their places and is laid out alike.
template <typename T, int kTeam, int kWidth, bool kLargest>
KERNEL void find_extremes(const T* x, const Array<Index, 3>& strides, const Array<Index, 3>& sizes,
                          int longest, const Index* origins, T* values, Index* places) {
  using Value = decltype(+widen(*x));  // At least an int, for warps to exchange.
  const Stretch<kTeam> stretch(sizes, longest);
  const Index start = stretch.start(strides), step = kWidth > 1 ? 1 : strides[1];
  x += start;
  Value best = widen(*x);
  int place = 0;
  for_each_pack<kTeam, kWidth>(x, stretch.length, [&](int column, auto width) {
    constexpr int kLanes = decltype(width)::value;
    const auto pack = load<kLanes>(x + column * step);
    UNROLLED for (int lane = 0; lane < kLanes; ++lane) {
      const Value value = pack[lane];
      // The loose elements at the start of a row come last, so they also win ties.
      const bool is_earlier = kLanes < kWidth && column < place;
      if (is_earlier ? !beats<kLargest>(best, value) : beats<kLargest>(value, best)) {
        best = value;
        place = column + lane;
      }
    }
  });
  const Value overall =
      team_reduce<kTeam>(best, [](Value a, Value b) { return beats<kLargest>(b, a) ? b : a; });
  if (beats<kLargest>(overall, best)) place = stretch.length;
  place = team_reduce<kTeam>(place, [](int a, int b) { return min(a, b); });
  if (threadIdx.x % kTeam != 0 || !stretch.length) return;
  if (values) values[stretch.number] = narrow<T>(overall);
  if (!places) return;
  places[stretch.number] = origins ? origins[start + place * step] : stretch.first + place;
}

// Writes running sums to `out` and each stretch's own sum to `sums`, unless those are null.
// `earlier` holds the running sums of `sums`. A team is one thread or one warp.
template <typename T, typename Total, int kTeam>
KERNEL void running_sums(const T* __restrict__ x, const Array<Index, 3>& strides,
                         const Array<Index, 3>& sizes, int longest, const Total* earlier,
                         T* __restrict__ out, Total* sums) {
  const Stretch<kTeam> stretch(sizes, longest);
  if (!stretch.length) return;
  const int member = threadIdx.x % kTeam;
  const Index out_start = stretch.start({{sizes[1] * sizes[2], sizes[2], 1}});
  x += stretch.start(strides);
  Total carried = earlier && stretch.first ? earlier[stretch.number - sizes[2]] : 0;
#pragma unroll 4
  for (int base = 0; base < stretch.length; base += kTeam) {
    const int place = base + member;
    Total total = place < stretch.length ? Total(widen(x[place * strides[1]])) : 0;
    UNROLLED for (int distance = 1; distance < kTeam; distance *= 2) {
      const Total before = __shfl_up_sync(kWholeWarp, total, distance);
      if (member >= distance) total += before;
    }
    total += carried;
    if (out && place < stretch.length) out[out_start + place * sizes[2]] = narrow<T>(total);
    carried = kTeam > 1 ? __shfl_sync(kWholeWarp, total, kTeam - 1) : total;
  }
  if (sums && member == 0) sums[stretch.number] = carried;
}

// Adds up the windows that cover each place of `out`, whose shape is `sizes`. The windows have the
// shape (sizes[0], count, sizes[2], span).
template <typename T>
KERNEL void fold(const T* windows, const Array<Index, 4>& strides, T* out,
                 const Array<Index, 3>& sizes, Index count, Index span, Index step) {
  const Stretch<1> at(sizes, 1);
  if (!at.length) return;
  windows += at.outer * strides[0] + at.inner * strides[2];
  const Index last = min(at.first / step, count - 1);
  Wide<T> total = 0;
  for (Index number = last; number >= 0 && at.first - number * step < span; --number) {
    total += widen(windows[number * strides[1] + (at.first - number * step) * strides[3]]);
  }
  out[at.number] = narrow<T>(total);
}

template <typename T>
KERNEL void arange(T* out, Index count) {
  if (thread_number() < count) out[thread_number()] = narrow<T>(thread_number());
}
