// Attention for a few queries, as when text is generated a token at a time.
//
// So few cannot fill a vector, so the lanes run along a key. Keys and values are read in place.

#include "binding.h"
#include "heads.h"
#include "maths_gates.h"

namespace {

using Input = Strided<const float>;

// Sets each score to a key's dot product with the query. They are padded to whole vectors.
void score(const float* query, const Matrix& keys, float* scores) {
  for (Index top = 0; top < keys.rows; top += kLanes) {
    const float* rows[kLanes];
    UNROLLED for (int line = 0; line < kLanes; ++line) {
      rows[line] = keys.at(smaller(top + line, keys.rows - 1), 0);
    }
    Vec sums[kLanes] = {};
    for_each_vector(keys.columns, [&](Index at, int lanes) INLINED {
      const Vec own = load(query + at, lanes);
      UNROLLED for (int line = 0; line < kLanes; ++line) {
        sums[line] += own * load(rows[line] + at, lanes);
      }
    });
    store(scores + top, sum_each(sums));
  }
}

// Turns scores into weights, and returns the factor that makes them sum to 1. Behind a mask a query
// may see nothing, and then gets 0.
float exponentiate(float* scores, Index keys, bool is_masked) {
  Vec largest = constant(-kInfinity);
  for_each_vector(keys, [&](Index at, int lanes) INLINED {
    largest = larger_lanes(first(lanes, load(scores + at), -kInfinity), largest);
  });
  largest = largest_lane(largest);
  if (is_masked) largest = select(largest == -kInfinity, Vec{}, largest);
  const float total = sum_row(keys, [&](Index at, int) INLINED {
    const Vec weight = gating::weight(load(scores + at) - largest);
    store(scores + at, weight);
    return weight;
  });
  return total == 0 ? 0 : 1 / total;
}

// Sets `out` to the weighted sum of up to `Vectors` vectors of each value, times a factor.
template <int Vectors>
void mix(const float* weights, const Matrix& values, float factor, float* out) {
  constexpr Index kBlock = 128;  // Sums in blocks round less.
  const int last = values.columns - (Vectors - 1) * kLanes;
  Vec totals[Vectors] = {};
  for (Index start = 0; start < values.rows; start += kBlock) {
    Vec sums[Vectors] = {};
    for (Index row = start; row < smaller(start + kBlock, values.rows); ++row) {
      UNROLLED for (int each = 0; each < Vectors; ++each) {
        const int lanes = each == Vectors - 1 ? last : kLanes;
        sums[each] += weights[row] * load(values.at(row, 0) + each * kLanes, lanes);
      }
    }
    UNROLLED for (int each = 0; each < Vectors; ++each) totals[each] += sums[each];
  }
  UNROLLED for (int each = 0; each < Vectors; ++each) {
    store(out + each * kLanes, totals[each] * factor, each == Vectors - 1 ? last : kLanes);
  }
}

// Each key and each value is gapless.
bool attention(Input query, Input key, Input value, OptionalStrided<const float> mask,
               bool mask_selects, bool is_causal, double scale, Strided<float> out) {
  constexpr int kVectors = 8;
  const Index queries = query.size(-2), keys = key.size(-2), width = key.size(-1);
  const Index work = keys * (width + value.size(-1) + kLanes);
  parallel_for(query.count() / width, work, [&](Index begin, Index end) {
    const Scratch<float> scores(round_up(keys, kLanes)), scaled(width);
    for (Index task = begin; task < end; ++task) {
      const Index head = task / queries, row = task % queries;
      const Matrix own = head_of(query, head), values = head_of(value, head);
      for (Index at = 0; at < width; ++at) scaled[at] = *own.at(row, at) * float(scale);
      score(scaled, head_of(key, head), scores);
      for (Index at = row + 1; is_causal && at < keys; ++at) scores[at] -= kInfinity;
      if (mask.data) {
        const Matrix masks = head_of(mask, head);
        for_each_vector(keys, [&](Index at, int lanes) INLINED {
          const Vec given = load_strided(masks.at(row, at), masks.column_step, lanes);
          const Vec plain = load(scores + at);
          store(scores + at,
                mask_selects ? select(given != 0, plain, constant(-kInfinity)) : plain + given);
        });
      }
      const float factor = exponentiate(scores, keys, mask.data);
      float* const to = const_cast<float*>(head_of(out, head).at(row, 0));
      for (Index column = 0; column < values.columns; column += kVectors * kLanes) {
        const Matrix part = values.block(0, column, keys, kVectors * kLanes);
        with_constant<kVectors>(divide_up(part.columns, kLanes), [&](auto vectors) {
          mix<vectors.value>(scores, part, factor, to + column);
        });
      }
    }
  });
  return true;
}

}  // namespace

EXPORT_KERNELS(KERNEL(attention))
