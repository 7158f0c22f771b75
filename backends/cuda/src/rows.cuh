// Kernels over the rows of a matrix, each row in the hands of one team. See kernels/rows.py.
#pragma once

#include "teams.cuh"

// A thread's share of its row: `for (int column = row.first; column < row.end; column +=
// row.step)`. Teams past the last row have no columns, but still take part in reductions.
template <int kTeam, int kWidth>
struct Row {
  static constexpr int step = kTeam * kWidth;
  const Index number, start;
  const int first, end;

  DEVICE Row(Index rows, int columns)
      : number(thread_number() / kTeam),
        start(number * columns),
        first(threadIdx.x % kTeam * kWidth),
        end(number < rows ? columns : 0) {}

  // True for one member of each team that has a row.
  DEVICE bool is_leader() const { return first == 0 && end > 0; }
};

template <int kValue>
struct Width {
  static constexpr int value = kValue;
};

// Calls `visit(column, Width<n>)` for a thread's share of a row of any length and alignment. The
// elements before the first aligned pack and after the last come one at a time.
template <int kTeam, int kWidth, typename T, typename Visit>
DEVICE void for_each_pack(const T* row, int columns, Visit visit) {
  const int member = threadIdx.x % kTeam;
  const int head = min(columns, int(-(reinterpret_cast<Word>(row) / sizeof(T)) % kWidth));
  const int tail = columns - (columns - head) % kWidth;
#pragma unroll 2
  for (int column = head + member * kWidth; column < tail; column += kTeam * kWidth) {
    visit(column, Width<kWidth>{});
  }
  if constexpr (kWidth > 1) {
    static_assert(kTeam >= 2 * kWidth, "each loose element needs a thread");
    const int column = member < head ? member : tail + member - head;
    if (column < columns) visit(column, Width<1>{});
  }
}

// The largest element of a row, and the sum of the exponentials of its elements less that. It takes
// one pass, in which the sum is rescaled as the largest grows. A NaN shows in the sum.
struct Exponentials {
  float largest = -0x1.fffffep127f;  // Finite, so that leading -infs add 0 and not NaN.
  float total = 0;

  template <int kWidth>
  DEVICE void add(const Array<float, kWidth>& values) {
    float grown = largest;
    UNROLLED for (int lane = 0; lane < kWidth; ++lane) grown = fmaxf(grown, values[lane]);
    // The fast exponential loses accuracy only for terms that are too small to matter.
    total *= __expf(largest - grown);
    UNROLLED for (int lane = 0; lane < kWidth; ++lane) total += __expf(values[lane] - grown);
    largest = grown;
  }

  template <int kTeam>
  DEVICE Exponentials of_team() const {
    const float overall = team_max<kTeam>(largest);
    return {overall, team_sum<kTeam>(total * __expf(largest - overall))};
  }
};

template <int kTeam, int kWidth, typename T>
DEVICE Exponentials exponentials_of(const T* x, const Row<kTeam, kWidth>& row) {
  Exponentials own;
  for (int column = row.first; column < row.end; column += row.step) {
    own.add(load<kWidth>(x + row.start + column));
  }
  return own.of_team<kTeam>();
}
