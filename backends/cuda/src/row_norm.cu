// Layer normalisation, and without kCentres, RMS normalisation. Weight and bias may be null.

#include "moments.cuh"
#include "rows.cuh"

// What gives a row a mean square of 1. `statistics` keeps the offset and the factor of each row,
// and the pivot is its first element.
struct Standardiser {
  float pivot, offset, factor;

  template <bool kCentres, typename T>
  static DEVICE Standardiser kept(const T* row, const float* statistics, Index number) {
    const auto pair = load<2>(statistics + 2 * number);
    return {kCentres ? widen(*row) : 0, kCentres ? pair[0] : 0, pair[1]};
  }

  template <int kWidth>
  DEVICE Array<float, kWidth> operator()(Array<float, kWidth> x) const {
    UNROLLED for (int lane = 0; lane < kWidth; ++lane) {
      x[lane] = (x[lane] - pivot - offset) * factor;
    }
    return x;
  }
};

template <int kWidth, typename W>
DEVICE Array<float, kWidth> weighted(Array<float, kWidth> values, const W* weight, int column) {
  if (!weight) return values;
  const auto factors = load<kWidth>(weight + column);
  UNROLLED for (int lane = 0; lane < kWidth; ++lane) values[lane] *= factors[lane];
  return values;
}

// The parts of a row's weighted gradient that normalising removes: its mean, and what lies along
// the standardised row.
template <int kTeam, int kWidth, bool kCentres>
struct Projection {
  float mean = 0, along = 0;

  DEVICE void add(const Array<float, kWidth>& grad, const Array<float, kWidth>& standard) {
    if constexpr (kCentres) mean += sum_of(grad);
    UNROLLED for (int lane = 0; lane < kWidth; ++lane) along += grad[lane] * standard[lane];
  }

  DEVICE void finish(int columns) {
    if constexpr (kCentres) mean = team_sum<kTeam>(mean) / columns;
    along = team_sum<kTeam>(along) / columns;
  }

  DEVICE Array<float, kWidth> remove(Array<float, kWidth> grad,
                                     const Array<float, kWidth>& standard, float factor) const {
    UNROLLED for (int lane = 0; lane < kWidth; ++lane) {
      grad[lane] = (grad[lane] - mean - standard[lane] * along) * factor;
    }
    return grad;
  }
};

// A row is read twice, the second time from the cache.
template <typename T, typename W, typename B, int kTeam, int kWidth, bool kCentres>
KERNEL void row_norm(const T* x, const W* weight, const B* bias, float eps, T* out,
                     float* statistics, Index rows, int columns) {
  const Row<kTeam, kWidth> row(rows, columns);
  const float each = 1.0f / columns;
  Moments moments{kCentres && row.end ? widen(x[row.start]) : 0};
  for (int column = row.first; column < row.end; column += row.step) {
    const auto values = load<kWidth>(x + row.start + column);
    if constexpr (kCentres) {
      moments.add(values, each);
    } else {
      UNROLLED for (int lane = 0; lane < kWidth; ++lane) {
        moments.spread += values[lane] * each * values[lane];
      }
    }
  }
  if constexpr (kCentres) {
    moments = moments.of_team<kTeam>(columns, each);
  } else {
    moments.spread = team_sum<kTeam>(moments.spread);
  }
  const Standardiser standardise{moments.pivot, moments.offset, rsqrtf(moments.spread + eps)};
  if (row.is_leader()) {
    store(statistics + 2 * row.number, Array<float, 2>{standardise.offset, standardise.factor});
  }
  for (int column = row.first; column < row.end; column += row.step) {
    auto values = weighted(standardise(load<kWidth>(x + row.start + column)), weight, column);
    if (bias) {
      const auto shifts = load<kWidth>(bias + column);
      UNROLLED for (int lane = 0; lane < kWidth; ++lane) values[lane] += shifts[lane];
    }
    store(out + row.start + column, values);
  }
}

// The gradient of x alone, for rows of any length.
template <typename T, typename W, int kTeam, int kWidth, bool kCentres>
KERNEL void row_norm_backward(const T* grad, const T* x, const W* weight, const float* statistics,
                              T* x_grad, Index rows, int columns) {
  const Row<kTeam, kWidth> row(rows, columns);
  const auto standardise = row.end
                               ? Standardiser::kept<kCentres>(x + row.start, statistics, row.number)
                               : Standardiser{};
  Projection<kTeam, kWidth, kCentres> projection;
  for (int column = row.first; column < row.end; column += row.step) {
    const Index at = row.start + column;
    projection.add(weighted(load<kWidth>(grad + at), weight, column),
                   standardise(load<kWidth>(x + at)));
  }
  projection.finish(columns);
  for (int column = row.first; column < row.end; column += row.step) {
    const Index at = row.start + column;
    store(x_grad + at, projection.remove(weighted(load<kWidth>(grad + at), weight, column),
                                         standardise(load<kWidth>(x + at)), standardise.factor));
  }
}

// Every gradient in one pass, for rows that a team can hold with kPacks packs in each thread. A
// team takes many rows. parts is (1 + kCentres, blocks, columns): each block's share of the
// weight's gradient, then of the bias's.
template <typename T, typename W, int kTeam, int kWidth, int kPacks, int kThreads, bool kCentres>
KERNEL void row_norm_backward_and_sums(const T* grad, const T* x, const W* weight,
                                       const float* statistics, T* x_grad, float* parts, Index rows,
                                       int columns) {
  using Packs = Array<Array<float, kWidth>, kPacks>;
  constexpr int kTeams = kThreads / kTeam;
  const auto column_of = [](int pack) {
    return int(pack * kTeam + threadIdx.x % kTeam) * kWidth;
  };
  Packs for_weight = {}, for_bias = {};
  for (Index first = Index{blockIdx.x} * kTeams; first < rows; first += gridDim.x * kTeams) {
    // Threads with nothing to do read what is there, so that no branch comes between the loads.
    const bool has_row = first + threadIdx.x / kTeam < rows;
    const Index number = has_row ? first + threadIdx.x / kTeam : first, start = number * columns;
    const auto standardise = Standardiser::kept<kCentres>(x + start, statistics, number);
    Packs g, standard;
    UNROLLED for (int pack = 0; pack < kPacks; ++pack) {
      const Index at = start + min(column_of(pack), columns - kWidth);
      g[pack] = load<kWidth>(grad + at);
      standard[pack] = standardise(load<kWidth>(x + at));
    }
    Projection<kTeam, kWidth, kCentres> projection;
    UNROLLED for (int pack = 0; pack < kPacks; ++pack) {
      if (!has_row || column_of(pack) >= columns) continue;
      UNROLLED for (int lane = 0; lane < kWidth; ++lane) {
        for_weight[pack][lane] += g[pack][lane] * standard[pack][lane];
        for_bias[pack][lane] += g[pack][lane];
      }
      g[pack] = weighted(g[pack], weight, column_of(pack));
      projection.add(g[pack], standard[pack]);
    }
    projection.finish(columns);
    UNROLLED for (int pack = 0; pack < kPacks; ++pack) {
      if (!has_row || column_of(pack) >= columns) continue;
      store(x_grad + start + column_of(pack),
            projection.remove(g[pack], standard[pack], standardise.factor));
    }
  }
  UNROLLED for (int which = 0; which <= kCentres; ++which) {
    float* out = parts + (Index{which} * gridDim.x + blockIdx.x) * columns;
    UNROLLED for (int pack = 0; pack < kPacks; ++pack) {
      const auto total = Column<kTeam, kThreads>::sum(which ? for_bias[pack] : for_weight[pack]);
      if (threadIdx.x < kTeam && column_of(pack) < columns) store(out + column_of(pack), total);
    }
  }
}
