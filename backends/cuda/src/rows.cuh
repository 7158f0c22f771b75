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

// The largest element of a row, and the sum of the exponentials of its elements less that.
struct Exponentials {
  float largest, total;
};

// Takes one pass, rescaling the running sum whenever the largest element so far grows.
template <int kTeam, int kWidth, typename T>
DEVICE Exponentials exponentials_of(const T* x, const Row<kTeam, kWidth>& row) {
  float largest = -infinity(), total = 0;
  for (int column = row.first; column < row.end; column += row.step) {
    const auto values = load<kWidth>(x + row.start + column);
    float grown = largest;
    UNROLLED for (int lane = 0; lane < kWidth; ++lane) grown = maximum(grown, values[lane]);
    if (grown == -infinity()) continue;
    total *= expf(largest - grown);
    UNROLLED for (int lane = 0; lane < kWidth; ++lane) total += expf(values[lane] - grown);
    largest = grown;
  }
  const float overall = team_max<kTeam>(largest);
  return {overall, team_sum<kTeam>(total * expf(largest - overall))};
}
