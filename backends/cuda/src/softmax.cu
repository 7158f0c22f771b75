// softmax and log_softmax. A row is read twice, the second time from the cache.

#include "rows.cuh"

template <typename T, int kTeam, int kWidth, bool kLogarithm>
KERNEL void softmax(const T* x, T* out, Index rows, int columns) {
  const Row<kTeam, kWidth> row(rows, columns);
  const auto [largest, total] = exponentials_of(x, row);
  const float scale = kLogarithm ? logf(total) : 1 / total;
  for (int column = row.first; column < row.end; column += row.step) {
    auto values = load<kWidth>(x + row.start + column);
    UNROLLED for (int lane = 0; lane < kWidth; ++lane) {
      const float shifted = values[lane] - largest;
      values[lane] = kLogarithm ? shifted - scale : expf(shifted) * scale;
    }
    store(out + row.start + column, values);
  }
}

template <typename T, int kTeam, int kWidth, bool kLogarithm>
KERNEL void softmax_backward(const T* grad, const T* result, T* out, Index rows, int columns) {
  const Row<kTeam, kWidth> row(rows, columns);
  float total = 0;
  for (int column = row.first; column < row.end; column += row.step) {
    const auto g = load<kWidth>(grad + row.start + column);
    const auto y = kLogarithm ? repeated<kWidth>(1.0f) : load<kWidth>(result + row.start + column);
    UNROLLED for (int lane = 0; lane < kWidth; ++lane) total += g[lane] * y[lane];
  }
  total = team_sum<kTeam>(total);
  for (int column = row.first; column < row.end; column += row.step) {
    auto g = load<kWidth>(grad + row.start + column);
    const auto y = load<kWidth>(result + row.start + column);
    UNROLLED for (int lane = 0; lane < kWidth; ++lane) {
      g[lane] = kLogarithm ? g[lane] - expf(y[lane]) * total : y[lane] * (g[lane] - total);
    }
    store(out + row.start + column, g);
  }
}
