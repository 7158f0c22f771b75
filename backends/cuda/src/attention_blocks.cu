// What lies between cuBLAS's products, for a block of queries: see kernels/attention_blocks.py.
// Rows are padded to whole packs, and are read twice, the second time from the cache.

#include "attention.cuh"
#include "rows.cuh"

constexpr int kWidth = 4;

// The scores of one query. Those of the future and of the padding are -inf.
template <typename Number, typename M, int kTeam>
struct Scores : Row<kTeam, kWidth> {
  using Pack = Array<Number, kWidth>;
  const Number* products;
  const M* mask;
  Index mask_step;
  Number scale;
  int head, query, visible;  // The first two count from the start of the block.

  // `shape` and `mask` are cut down to the block's queries and keys, but have every head.
  template <int kRank>
  DEVICE Scores(const Number* products, const M* mask, const Array<Index, kRank>& mask_strides,
                const Array<int, kRank>& shape, int first_head, int first_query, bool is_causal,
                Number scale, int rows, int columns)
      : Row<kTeam, kWidth>(rows, columns), products(products), mask(mask), scale(scale) {
    head = int(this->number) / shape[kRank - 2];
    query = int(this->number) % shape[kRank - 2];
    visible = min(this->end, shape[kRank - 1]);
    if (is_causal) visible = min(visible, first_query + query + 1);
    mask_step = mask_strides[kRank - 1];
    if (mask) {
      this->mask +=
          offset_of_head(first_head + head, shape, mask_strides) + query * mask_strides[kRank - 2];
    }
  }

  // Reads a pack of this query's row in some array, with `filler` for the keys that it cannot see.
  DEVICE Pack read(const Number* array, int column, Number filler) const {
    if (column >= visible) return repeated<kWidth>(filler);
    Pack values = load<kWidth>(array + this->start + column);
    UNROLLED for (int lane = 1; lane < kWidth; ++lane) {
      if (column + lane >= visible) values[lane] = filler;
    }
    return values;
  }

  DEVICE Pack at(int column) const {
    Pack values = read(products, column, -infinity());
    UNROLLED for (int lane = 0; lane < kWidth; ++lane) {
      if (column + lane >= visible) continue;
      values[lane] = mask ? masked(values[lane], scale, mask[(column + lane) * mask_step])
                          : masked(values[lane], scale, true);
    }
    return values;
  }
};

// The softmax of a row, and the mean under it of another row, both found in one pass.
template <typename Number>
struct Softmax {
  Number shift, factor, mean;

  template <typename M, int kTeam, typename Read>
  DEVICE Softmax(const Scores<Number, M, kTeam>& row, Read read_other) {
    Number largest = -infinity(), total = 0, weighted = 0;
    for (int column = row.first; column < row.visible; column += row.step) {
      const auto scores = row.at(column), other = read_other(column);
      const Number before = largest;
      UNROLLED for (int lane = 0; lane < kWidth; ++lane) largest = maximum(largest, scores[lane]);
      const Number decay = exp(before - shift_for(largest));
      total *= decay, weighted *= decay;
      UNROLLED for (int lane = 0; lane < kWidth; ++lane) {
        const Number term = exp(scores[lane] - shift_for(largest));
        total += term, weighted += term * other[lane];
      }
    }
    shift = shift_for(team_max<kTeam>(largest));
    const Number decay = exp(largest - shift);
    total = team_sum<kTeam>(total * decay);
    factor = row.mask && total == 0 ? 0 : 1 / total;
    mean = team_sum<kTeam>(weighted * decay) * factor;
  }

  DEVICE Array<Number, kWidth> weights_of(Array<Number, kWidth> scores) const {
    UNROLLED for (int lane = 0; lane < kWidth; ++lane) {
      scores[lane] = exp(scores[lane] - shift) * factor;
    }
    return scores;
  }
};

// Applies dropout, if there is any, to a pack of a row.
template <bool kDrops, typename Number, typename M, int kTeam>
DEVICE Array<Number, kWidth> thinned(Array<Number, kWidth> values, const Dropout<Number>& dropout,
                                     const Scores<Number, M, kTeam>& row, int column) {
  if constexpr (kDrops) {
    const unsigned bits = dropout.bits_from(row.query, column);
    UNROLLED for (int lane = 0; lane < kWidth; ++lane) values[lane] *= dropout.factor(bits, lane);
  }
  return values;
}

// `weights` may be `products` itself.
template <typename T, typename Number, typename M, int kRank, int kTeam, bool kDrops>
KERNEL void attention_weights(const Number* products, T* weights, const M* mask,
                              const Array<Index, kRank>& mask_strides,
                              const Array<int, kRank>& shape, int first_head, int first_query,
                              bool is_causal, Number scale, const unsigned* survivors,
                              const Array<int, 2>& survivors_shape, Number gain, int rows,
                              int columns) {
  const Scores<Number, M, kTeam> row(products, mask, mask_strides, shape, first_head, first_query,
                                     is_causal, scale, rows, columns);
  const Dropout dropout(survivors, survivors_shape, row.head, gain);
  const Softmax<Number> softmax(row, [](int) { return Array<Number, kWidth>{}; });
  for (int column = row.first; column < row.end; column += row.step) {
    const auto own = softmax.weights_of(row.at(column));
    store(weights + row.start + column, thinned<kDrops>(own, dropout, row, column));
  }
}

// Finds the weights again, and the scores' gradient. Each may overwrite the array before it.
template <typename T, typename Number, typename M, int kRank, int kTeam, bool kDrops>
KERNEL void attention_slopes(const Number* products, T* weights, const Number* weights_grad,
                             T* scores_grad, const M* mask, const Array<Index, kRank>& mask_strides,
                             const Array<int, kRank>& shape, int first_head, int first_query,
                             bool is_causal, Number scale, const unsigned* survivors,
                             const Array<int, 2>& survivors_shape, Number gain, int rows,
                             int columns) {
  const Scores<Number, M, kTeam> row(products, mask, mask_strides, shape, first_head, first_query,
                                     is_causal, scale, rows, columns);
  const Dropout dropout(survivors, survivors_shape, row.head, gain);
  const auto read_grad = [&](int column) {
    return thinned<kDrops>(row.read(weights_grad, column, 0), dropout, row, column);
  };
  const Softmax<Number> softmax(row, read_grad);
  for (int column = row.first; column < row.end; column += row.step) {
    const auto own = softmax.weights_of(row.at(column));
    auto grad = read_grad(column);
    UNROLLED for (int lane = 0; lane < kWidth; ++lane) {
      grad[lane] = own[lane] * (grad[lane] - softmax.mean);
    }
    store(weights + row.start + column, thinned<kDrops>(own, dropout, row, column));
    store(scores_grad + row.start + column, grad);
  }
}
