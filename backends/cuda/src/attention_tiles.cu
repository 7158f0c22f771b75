// Attention on tensor cores with no scores in memory, after FlashAttention-2 (Dao, 2023).
// Backward is one kernel for the queries and one for the keys and values, so it needs no atomics.
//
// Heads are padded with zeros to kSize columns, and a tile has kStep rows. `levels` and `means`
// have a row of `pitch` entries for each head, so that whole blocks of queries fit.

#include "attention_tiles.cuh"

extern __shared__ __align__(128) unsigned char shared_memory[];

// The grid is (heads of a group, blocks of rows, groups). The cache holds one group's operands.
DEVICE int head_of_block() { return blockIdx.z * gridDim.x + blockIdx.x; }
// Causal blocks differ in length, and the longest should start first.
DEVICE int reversed_block() { return gridDim.y - 1 - blockIdx.y; }
// The shuffle tells the compiler that this is the same in every lane, which saves it registers.
DEVICE int warp_number() { return __shfl_sync(kWholeWarp, threadIdx.x / kWarp, 0); }

// Writes the result twice, as backward needs it and the caller may change `out`.
template <typename T, typename M, bool kMasked, bool kDrops, int kRank, int kSize, int kStrips,
          int kStep>
KERNEL void attend(const T* query, const Array<Index, kRank>& query_strides, const T* key,
                   const Array<Index, kRank>& key_strides, const T* value,
                   const Array<Index, kRank>& value_strides, const M* mask,
                   const Array<Index, kRank>& mask_strides, const Array<int, kRank>& shape,
                   int heads, int size, int value_size, bool is_causal, float scale,
                   const unsigned* survivors, const Array<int, 2>& survivors_shape, float gain,
                   int pitch, float* levels, T* out, T* kept_out,
                   const Array<Index, kRank>& out_strides) {
  constexpr int kOwn = 16 * kStrips, kRows = kWarps * kOwn, kLines = 2 * kStrips;
  const int head = head_of_block(), top = reversed_block() * kRows;
  if (head >= heads) return;
  const Weighing<M, kMasked> weighing(mask, mask_strides, shape, head, is_causal, scale);
  const Dropout dropout(survivors, survivors_shape, head, gain);
  const Matrix q(query, query_strides, shape, head, weighing.queries, size);
  const Matrix k(key, key_strides, shape, head, weighing.keys, size);
  const Matrix v(value, value_strides, shape, head, weighing.keys, value_size);

  const Tile<kSize> query_tile{shared_address(shared_memory)};
  const auto key_tile = [&](int stage) {
    return query_tile.from_row(kRows + 2 * kStep * stage);
  };
  const auto fetch = [&](int first, int stage) {
    k.template fetch<kStep>(first, key_tile(stage));
    v.template fetch<kStep>(first, key_tile(stage).from_row(kStep));
  };
  q.template fetch<kRows>(top, query_tile);
  fetch(0, 0);
  finish_copies();

  const int own = warp_number() * kOwn, first_query = top + own;
  const Strips<kStrips, kSize, (kSize <= 64 ? kSize : 0)> queries(query_tile.from_row(own));
  const int seen = first_query < q.rows ? weighing.keys_seen_before(first_query + kOwn) : 0;
  Patch<T, kStrips, kSize> mixed;
  auto largest = repeated<kLines>(-infinity()), total = repeated<kLines>(0.0f);
  stream_tiles<kStep>(0, weighing.keys_seen_before(top + kRows), fetch, [&](int first, int stage) {
    if (first >= seen) return;
    Patch<T, kStrips, kStep> scores;
    scores.add_products(queries, key_tile(stage));
    weighing.template score<false>(scores, first_query, first);

    Array<float, kLines> decay, before = largest;
    scores.each([&](float x, int line, int) { largest[line] = fmaxf(largest[line], x); });
    UNROLLED for (int line = 0; line < kLines; ++line) {
      largest[line] = team_reduce<4>(largest[line], [](float x, float y) { return fmaxf(x, y); });
      decay[line] = weighing.weight_of(before[line], {shift_for(largest[line]), 0});
      total[line] *= decay[line];
    }
    mixed.each([&](float& x, int line, int) { x *= decay[line]; });
    scores.each([&](float& x, int line, int) {
      x = weighing.weight_of(x, {shift_for(largest[line]), 0});
      total[line] += x;
    });
    if constexpr (kDrops) thin<false>(scores, dropout, first_query, first);
    mixed.add_mixture(scores, key_tile(stage).from_row(kStep));
  });

  Array<float, kLines> factor;
  UNROLLED for (int line = 0; line < kLines; ++line) {
    const int row = first_query + mixed.row_of(line);
    const float sum = team_sum<4>(total[line]);
    const bool is_blind = (kMasked && sum == 0) || row >= q.rows;
    factor[line] = is_blind ? 0 : 1 / sum;
    const Level level{shift_for(largest[line]), is_blind ? infinity() : log2f(sum)};
    if (lane_number() % 4 == 0) reinterpret_cast<Level*>(levels)[Index{head} * pitch + row] = level;
  }
  mixed.each([&](float& x, int line, int) { x *= factor[line]; });
  mixed.round_into(queries.tile);
  UNROLLED for (int copy = 0; copy < 2; ++copy) {
    Matrix(copy ? kept_out : out, out_strides, shape, head, q.rows, value_size)
        .template write<kOwn>(first_query, queries.tile);
  }
}

// Returns, for each of the lane's lines, the product of that row of x with the same row of y.
template <typename T, int kStrips, int kSize, int kHeld>
DEVICE Array<float, 2 * kStrips> row_products(const Strips<kStrips, kSize, kHeld>& x,
                                              Tile<kSize> y) {
  Array<float, 2 * kStrips> products;
  const int row = sum_row(0), holder = 4 * row + row / 2;  // The lane that has the diagonal.
  UNROLLED for (int strip = 0; strip < kStrips; ++strip) {
    Sums first = {}, last = {};
    UNROLLED for (int depth = 0; depth < kSize; depth += 16) {
      multiply_add<T>(first, last, x.at(strip, depth), y.right_transposed(16 * strip, depth));
    }
    products[2 * strip] = __shfl_sync(kWholeWarp, row % 2 ? first[1] : first[0], holder);
    products[2 * strip + 1] = __shfl_sync(kWholeWarp, row % 2 ? last[3] : last[2], holder);
  }
  return products;
}

// Also leaves `means`: for each query, the mean of its weights' gradient under those weights.
template <typename T, typename M, bool kMasked, bool kDrops, int kRank, int kSize, int kStrips,
          int kStep>
KERNEL void attend_backward_queries(const T* query, const Array<Index, kRank>& query_strides,
                                    const T* key, const Array<Index, kRank>& key_strides,
                                    const T* value, const Array<Index, kRank>& value_strides,
                                    const M* mask, const Array<Index, kRank>& mask_strides,
                                    const Array<int, kRank>& shape, int heads, int size,
                                    int value_size, bool is_causal, float scale,
                                    const unsigned* survivors, const Array<int, 2>& survivors_shape,
                                    float gain, int pitch, const float* levels, float* means,
                                    const T* grad, const Array<Index, kRank>& grad_strides,
                                    const T* out, const Array<Index, kRank>& out_strides,
                                    T* query_grad, const Array<Index, kRank>& query_grad_strides) {
  constexpr int kOwn = 16 * kStrips, kRows = kWarps * kOwn, kLines = 2 * kStrips;
  constexpr int kSlice = 32 / kStrips;
  const int head = head_of_block(), top = reversed_block() * kRows;
  if (head >= heads) return;
  const Weighing<M, kMasked> weighing(mask, mask_strides, shape, head, is_causal, scale);
  const Dropout dropout(survivors, survivors_shape, head, gain);
  const Matrix q(query, query_strides, shape, head, weighing.queries, size);
  const Matrix k(key, key_strides, shape, head, weighing.keys, size);
  const Matrix v(value, value_strides, shape, head, weighing.keys, value_size);

  const Tile<kSize> query_tile{shared_address(shared_memory)};
  const auto grad_tile = query_tile.from_row(kRows);
  const auto key_tile = [&](int stage) {
    return grad_tile.from_row(kRows + 2 * kStep * stage);
  };
  const auto fetch = [&](int first, int stage) {
    k.template fetch<kStep>(first, key_tile(stage));
    v.template fetch<kStep>(first, key_tile(stage).from_row(kStep));
  };
  static_assert(kRows <= 2 * kStep, "the result is first read into the idle stage");
  q.template fetch<kRows>(top, query_tile);
  Matrix(grad, grad_strides, shape, head, q.rows, value_size).template fetch<kRows>(top, grad_tile);
  Matrix(out, out_strides, shape, head, q.rows, value_size).template fetch<kRows>(top, key_tile(1));
  fetch(0, 0);
  finish_copies();

  const int own = warp_number() * kOwn, first_query = top + own;
  const Strips<kStrips, kSize, kSize> queries(query_tile.from_row(own));
  const Strips<kStrips, kSize, kSize> grads(grad_tile.from_row(own));
  const auto mean = row_products<T>(grads, key_tile(1).from_row(own));
  Patch<T, kStrips, kSize> result;
  Array<Level, kLines> level;
  UNROLLED for (int line = 0; line < kLines; ++line) {
    const Index place = Index{head} * pitch + first_query + result.row_of(line);
    level[line] = reinterpret_cast<const Level*>(levels)[place];
    if (lane_number() % 4 == 0) means[place] = mean[line];
  }

  const int seen = first_query < q.rows ? weighing.keys_seen_before(first_query + kOwn) : 0;
  stream_tiles<kStep>(0, weighing.keys_seen_before(top + kRows), fetch, [&](int first, int stage) {
    _Pragma("unroll 1") for (int slice = 0; slice < min(kStep, seen - first); slice += kSlice) {
      const auto keys = key_tile(stage).from_row(slice);
      Patch<T, kStrips, kSlice> scores, slopes;
      scores.add_products(queries, keys);
      weighing.template score<false>(scores, first_query, first + slice);
      slopes.add_products(grads, keys.from_row(kStep));
      if constexpr (kDrops) thin<false>(slopes, dropout, first_query, first + slice);
      slopes.each([&](float& x, int line, int place) {
        x = weighing.weight_of(scores.at(line, place), level[line]) * (x - mean[line]);
      });
      result.add_mixture(slopes, keys);
    }
  });

  result.each([&](float& x, int, int) { x *= scale; });
  result.round_into(queries.tile);
  Matrix(query_grad, query_grad_strides, shape, head, q.rows, size)
      .template write<kOwn>(first_query, queries.tile);
}

// Scores are made with a row for each key, so that they are left factors as they lie in registers.
template <typename T, typename M, bool kMasked, bool kDrops, int kRank, int kSize, int kStrips,
          int kStep>
KERNEL void attend_backward_keys(const T* query, const Array<Index, kRank>& query_strides,
                                 const T* key, const Array<Index, kRank>& key_strides,
                                 const T* value, const Array<Index, kRank>& value_strides,
                                 const M* mask, const Array<Index, kRank>& mask_strides,
                                 const Array<int, kRank>& shape, int heads, int size,
                                 int value_size, bool is_causal, float scale,
                                 const unsigned* survivors, const Array<int, 2>& survivors_shape,
                                 float gain, int pitch, const float* levels, const float* means,
                                 const T* grad, const Array<Index, kRank>& grad_strides,
                                 T* key_grad, const Array<Index, kRank>& key_grad_strides,
                                 T* value_grad, const Array<Index, kRank>& value_grad_strides) {
  constexpr int kOwn = 16 * kStrips, kRows = kWarps * kOwn, kSlice = 16;
  const int head = head_of_block(), top = blockIdx.y * kRows;
  if (head >= heads) return;
  const Weighing<M, kMasked> weighing(mask, mask_strides, shape, head, is_causal, scale);
  const Dropout dropout(survivors, survivors_shape, head, gain);
  const Matrix q(query, query_strides, shape, head, weighing.queries, size);
  const Matrix g(grad, grad_strides, shape, head, weighing.queries, value_size);

  __shared__ __align__(16) Level levels_of[2][kStep];
  __shared__ __align__(16) float means_of[2][kStep];
  const Tile<kSize> key_tile{shared_address(shared_memory)};
  const auto value_tile = key_tile.from_row(kRows);
  const auto query_tile = [&](int stage) {
    return value_tile.from_row(kRows + 2 * kStep * stage);
  };
  const auto fetch = [&](int first, int stage) {
    q.template fetch<kStep>(first, query_tile(stage));
    g.template fetch<kStep>(first, query_tile(stage).from_row(kStep));
    fetch_array(levels_of[stage], levels + 2 * (Index{head} * pitch + first));
    fetch_array(means_of[stage], means + Index{head} * pitch + first);
  };
  const int begin = is_causal ? top : 0;
  Matrix(key, key_strides, shape, head, weighing.keys, size).template fetch<kRows>(top, key_tile);
  Matrix(value, value_strides, shape, head, weighing.keys, value_size)
      .template fetch<kRows>(top, value_tile);
  if (begin < q.rows) fetch(begin, 0);
  finish_copies();

  const int own = warp_number() * kOwn, first_key = top + own;
  // As much is held as leaves room for two patches of sums.
  const Strips<kStrips, kSize, kMasked && kDrops ? 0 : kSize> keys(key_tile.from_row(own));
  const Strips<kStrips, kSize, kMasked || kDrops ? 0 : kSize / 2> values(value_tile.from_row(own));
  const int first_seer = first_key >= weighing.keys ? q.rows : is_causal ? first_key : 0;
  Patch<T, kStrips, kSize> for_keys, for_values;
  stream_tiles<kStep>(begin, q.rows, fetch, [&](int first, int stage) {
    const int end = min(kStep, q.rows - first);
    _Pragma("unroll 1") for (int slice = max(first_seer - first, 0); slice < end; slice += kSlice) {
      const auto queries = query_tile(stage).from_row(slice), grads = queries.from_row(kStep);
      Patch<T, kStrips, kSlice> weights, slopes;
      weights.add_products(keys, queries);
      weighing.template score<true>(weights, first + slice, first_key);
      slopes.add_products(values, grads);
      if constexpr (kDrops) thin<true>(slopes, dropout, first + slice, first_key);
      weights.each([&](float& x, int line, int place) {
        const int column = slice + weights.column_of(place);
        x = weighing.weight_of(x, levels_of[stage][column]);
        slopes.at(line, place) = x * (slopes.at(line, place) - means_of[stage][column]);
      });
      if constexpr (kDrops) thin<true>(weights, dropout, first + slice, first_key);
      for_values.add_mixture(weights, grads);
      for_keys.add_mixture(slopes, queries);
    }
  });

  for_keys.each([&](float& x, int, int) { x *= scale; });
  for_keys.round_into(keys.tile);
  for_values.round_into(values.tile);
  Matrix(key_grad, key_grad_strides, shape, head, weighing.keys, size)
      .template write<kOwn>(first_key, keys.tile);
  Matrix(value_grad, value_grad_strides, shape, head, weighing.keys, value_size)
      .template write<kOwn>(first_key, values.tile);
}
