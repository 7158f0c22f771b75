// Scaled dot-product attention, a strip of queries at a time.
//
// A strip's scores have a row for each key and a lane for each query. Softmax then never combines
// lanes, and a head of any size fills the vectors. Backward computes the scores again.

#if __GNUC__ >= 12
#pragma GCC optimize("O2")  // As fast here as O3, and quicker to build.
#endif

#include "binding.h"
#include "heads.h"
#include "maths_gates.h"
#include "panels.h"

namespace {

using panels::Packed;
using panels::Rows;
using panels::Sheet;
using Input = Strided<const float>;

constexpr Index kStrip = panels::kWidth;

// The rows of a result are gapless.
Rows rows_of(const Strided<float>& out, Index head) {
  return {const_cast<float*>(head_of(out, head).data), out.stride(-2)};
}

// Copies a matrix times a factor into rows padded to whole vectors. Returns its squared norm.
__attribute__((noinline)) float gather(const Matrix& x, float factor, Rows to) {
  constexpr Index kRowsAhead = 32;
  Vec squares = {};
  for (Index row = 0; row < x.rows; ++row) {
    Vec own = {};
    for (Index column = 0; column < x.columns; column += kLanes) {
      // The processor does not foresee short rows far apart. The next head's often follows.
      __builtin_prefetch(x.at(row + kRowsAhead, column));
      __builtin_prefetch(x.at(row, column + x.columns + kLanes - 1), 0, 2);
      const int lanes = lanes_of(x.columns - column);
      const Vec value = load_strided(x.at(row, column), x.column_step, lanes) * factor;
      store(to[row] + column, value);
      own += value * value;
    }
    squares += own;
  }
  return sum_lanes(squares)[0];
}

// No product of two matrices whose squared norms are moderate overflows.
bool is_moderate(float squared_norm) { return squared_norm < 1e37f; }

// Writes the transpose of a matrix with padded rows, whose columns may each have a scale. With
// `pads`, the rows of the result end in zeros up to a whole vector.
__attribute__((noinline)) void transpose_into(const Matrix& x, const float* scales, Rows to,
                                              bool pads) {
  for (Index left = 0; left < x.columns; left += kLanes) {
    const int lanes = lanes_of(x.columns - left);
    const Vec scale = scales ? load(scales + left) : constant(1);
    for (Index top = 0; top < x.rows; top += kLanes) {
      const int present = lanes_of(x.rows - top), stored = pads ? kLanes : present;
      const float* from = x.at(top, left);
      Vec square[kLanes];
      UNROLLED for (int line = 0; line < kLanes; ++line, from += x.row_step) {
        square[line] = line < present ? load(from) * scale : Vec{};
      }
      transpose(square);
      float* row = to[left] + top;
      UNROLLED for (int line = 0; line < kLanes; ++line, row += to.step) {
        if (line < lanes) store(row, square[line], stored);
      }
    }
  }
}

// Sums term(place of a key's row) over some keys, in blocks to keep the error small.
template <typename Term>
ALWAYS_INLINE Vec sum_keys(Index keys, const Term& term) {
  constexpr Index kBlock = 128;
  Vec total = {};
  for (Index start = 0; start < keys; start += kBlock) {
    Vec sum = {};
    for (Index key = start; key < smaller(start + kBlock, keys); ++key) {
      sum += term(key * kStrip);
    }
    total += sum;
  }
  return total;
}

// All have the same leading dimensions.
struct Problem {
  Input query, key, value;
  OptionalStrided<const float> mask;
  bool mask_selects, is_causal;
  float scale;

  Index queries() const { return query.size(-2); }
  Index keys() const { return key.size(-2); }
  Index heads() const { return query.count() / (queries() * query.size(-1)); }

  Index work_per_head() const {
    return round_up(queries(), kLanes) * keys() * (key.size(-1) + value.size(-1) + 32) / kLanes;
  }

  // Into how many parts the strips of a head are dealt, so that a few heads fill the threads
  // evenly.
  Index parts() const {
    const Index threads = threads_for(heads() * work_per_head());
    Index parts = 1;
    while (parts * heads() % threads && parts * heads() < 4 * threads) ++parts;
    return smaller(parts, divide_up(queries(), kStrip));
  }
};

// The attention weights of one strip after another.
class Strip {
 public:
  const Index width, value_width;
  const Sheet keys, values, queries;  // The queries are scaled.
  const Sheet weights;                // They sum to 1 once they are multiplied by the factors.
  float factors[kStrip];              // 0 for a query that sees nothing.
  Index count;

  explicit Strip(const Problem& problem)
      : width(problem.key.size(-1)),
        value_width(problem.value.size(-1)),
        keys(problem.keys(), width),
        values(problem.keys(), value_width),
        queries(kStrip, width),
        weights(problem.keys(), kStrip),
        problem_(problem),
        turned_(larger(width, value_width), kStrip) {}

  // The rows of a head are often far apart, where they compete for the same sets of the cache.
  void start_head(Index head) {
    head_ = head;
    head_norm_ = gather(head_of(problem_.key, head), 1, keys) +
                 gather(head_of(problem_.value, head), 1, values);
  }

  // The future is skipped only where it would add exact zeros, as infinities and NaN would not.
  // `grad_norm` is the squared norm of the strip's gradient, if it has one.
  void weigh(Index top, float grad_norm) {
    const Matrix own = head_of(problem_.query, head_).block(top, 0, kStrip, width);
    top_ = top;
    count = own.rows;
    const float norm = head_norm_ + grad_norm + gather(own, problem_.scale, queries);
    skips_ = problem_.is_causal && !problem_.mask.data && is_moderate(norm);
    multiply_pairs(keys, queries, width, weights);
    for (Index lane = 0; lane < count; lane += kLanes) {
      if (problem_.is_causal) hide_future(lane);
      if (problem_.mask.data) apply_mask(weights, lane, -kInfinity);
      exponentiate(lane);
    }
  }

  // How many keys matter to the vector of queries that starts at a lane.
  Index seen(Index lane) const {
    return skips_ ? smaller(top_ + smaller(lane + kLanes, count), problem_.keys())
                  : problem_.keys();
  }

  // The same for the whole strip.
  Index reach() const { return seen(count); }

  // Sets `out` to the dot product of each key's row with each query's.
  void multiply_pairs(Rows by_key, Rows by_query, Index length, Rows out) const {
    transpose_into(by_query.matrix(count, length), nullptr, turned_, true);
    panels::multiply(by_key.matrix(reach(), length), turned_, round_up(count, kLanes), out, false);
  }

  // Sets each query's row of `out` to its sum of the rows of `by_key`, times its scale.
  void sum_over_keys(Rows shares, Rows by_key, Index length, const float* scales, Rows out) const {
    panels::multiply(by_key.matrix(reach(), length).transposed(), shares, round_up(count, kLanes),
                     turned_, false);
    transpose_into(turned_.matrix(length, count), scales, out.from(top_, 0), false);
  }

  // Adds to each key's row of `out` its sum of the rows of `by_query`.
  void add_over_queries(Rows shares, Rows by_query, Index length, Rows out) const {
    for (Index key = 0, lane = 0; key < reach(); key = seen(lane), lane += kLanes) {
      panels::multiply(shares.from(key, lane).matrix(seen(lane) - key, count - lane),
                       by_query.from(lane, 0), length, out.from(key, 0), true);
    }
  }

  // Adds the mask to a vector of queries, or if the mask selects, puts `hidden` where it is 0.
  void apply_mask(Rows to, Index lane, float hidden) const {
    constexpr Index kKeysTogether = 64;
    const Matrix mask = head_of(problem_.mask, head_).transposed();
    float copy[kKeysTogether * kLanes];
    for (Index start = 0; start < mask.rows; start += kKeysTogether) {
      const Matrix block = mask.block(start, top_ + lane, kKeysTogether, kLanes);
      Packed{copy, block.rows, block.columns}.pack(block);
      for (Index key = 0; key < block.rows; ++key) {
        float* score = to[start + key] + lane;
        const Vec given = load(copy + key * kLanes);
        store(score, problem_.mask_selects ? select(given != 0, load(score), constant(hidden))
                                           : load(score) + given);
      }
    }
  }

 private:
  void hide_future(Index lane) const {
    for (Index key = top_ + lane + 1, end = seen(lane); key < end; ++key) {
      const int earlier = smaller<Index>(key - top_ - lane, kLanes);
      const Vec score = load(weights[key] + lane);
      store(weights[key] + lane, select(lane_numbers() < earlier, score - kInfinity, score));
    }
  }

  void exponentiate(Index lane) {
    const Index end = seen(lane);
    float* const scores = weights.data + lane;
    Vec even = constant(-kInfinity), odd = load(scores + (end - 1) * kStrip);
    for (Index key = 0; key + 1 < end; key += 2) {
      even = larger_lanes(load(scores + key * kStrip), even);
      odd = larger_lanes(load(scores + (key + 1) * kStrip), odd);
    }
    Vec largest = larger_lanes(even, odd);
    if (problem_.mask.data) largest = select(largest == -kInfinity, Vec{}, largest);
    const Vec total = sum_keys(end, [&](Index at) INLINED {
      const Vec weight = gating::weight(load(scores + at) - largest);
      store(scores + at, weight);
      return weight;
    });
    store(factors + lane, select(total == 0, Vec{}, 1.0f / total));
    for (Index key = end, last = reach(); key < last; ++key) {
      store(scores + key * kStrip, Vec{});
    }
  }

  const Problem& problem_;
  const Sheet turned_;  // A factor or a product, with a lane for each query.
  Index head_, top_;
  float head_norm_;
  bool skips_;
};

bool attention(Input query, Input key, Input value, OptionalStrided<const float> mask,
               bool mask_selects, bool is_causal, double scale, Strided<float> out) {
  const Problem problem = {query, key, value, mask, mask_selects, is_causal, float(scale)};
  const Index parts = problem.parts();
  parallel_for(
      problem.heads() * parts, problem.work_per_head() / parts, [&](Index begin, Index end) {
        Strip strip(problem);
        for (Index task = begin; task < end; ++task) {
          const Index head = task / parts;
          if (task == begin || task % parts == 0) strip.start_head(head);
          for (Index top = task % parts * kStrip; top < problem.queries(); top += parts * kStrip) {
            strip.weigh(top, 0);
            strip.sum_over_keys(strip.weights, strip.values, strip.value_width, strip.factors,
                                rows_of(out, head));
          }
        }
      });
  return true;
}

// Normalises the weights of a vector of queries, and turns their gradients into the scores'.
void through_softmax(const Problem& problem, const Strip& strip, Index lane, Rows slopes) {
  float *const weights = strip.weights.data + lane, *const own = slopes.data + lane;
  const Index seen = strip.seen(lane);
  const Vec factor = load(strip.factors + lane);
  const Vec mean = sum_keys(seen, [&](Index at) INLINED {
    const Vec weight = load(weights + at) * factor;
    store(weights + at, weight);
    return weight * load(own + at);
  });
  for (Index at = 0, end = strip.reach() * kStrip; at < end; at += kStrip) {
    store(own + at, load(weights + at) * (load(own + at) - mean));
  }
  if (!problem.mask.data || sum_lanes(mean - mean)[0] == 0) return;
  // What a mask removes gets a gradient of 0, where the product above gave NaN.
  for (Index at = 0; at < seen * kStrip; at += kStrip) {
    store(own + at, select(factor == 0, Vec{}, load(own + at)));
  }
  if (problem.mask_selects) strip.apply_mask(slopes, lane, 0);
}

// The gradient of the keys or the values. The first part of a head adds into it, and each further
// part into memory of its own.
class Totals {
 public:
  Totals(const OptionalStrided<float>& grad, const Problem& problem, Index parts)
      : grad_(grad),
        keys_(problem.keys()),
        width_(grad.data ? grad.size(-1) : 0),
        parts_(parts),
        spare_(problem.heads() * (parts - 1) * keys_ * width_) {}

  Rows cleared(Index head, Index part) const {
    if (!grad_.data) return {};
    const Rows rows = of(head, part);
    for (Index key = 0; key < keys_; ++key) fill(rows[key], width_, 0);
    return rows;
  }

  void join(Index heads) const {
    if (!grad_.data || parts_ == 1) return;
    parallel_for(keys_, heads * parts_ * width_, [&](Index begin, Index end) {
      for (Index task = 0; task < heads * (parts_ - 1); ++task) {
        const Rows to = of(task % heads, 0), from = of(task % heads, 1 + task / heads);
        for (Index key = begin; key < end; ++key) {
          for (Index at = 0; at < width_; at += kLanes) {
            const int lanes = lanes_of(width_ - at);
            store(to[key] + at, load(to[key] + at, lanes) + load(from[key] + at, lanes), lanes);
          }
        }
      }
    });
  }

 private:
  Rows of(Index head, Index part) const {
    if (part == 0) return rows_of(grad_, head);
    return {spare_ + (head * (parts_ - 1) + part - 1) * keys_ * width_, width_};
  }

  const Strided<float> grad_;
  const Index keys_, width_, parts_;
  const Scratch<float> spare_;
};

bool attention_backward(Input grad, Input query, Input key, Input value,
                        OptionalStrided<const float> mask, bool mask_selects, bool is_causal,
                        double scale, OptionalStrided<float> query_grad,
                        OptionalStrided<float> key_grad, OptionalStrided<float> value_grad) {
  const Problem problem = {query, key, value, mask, mask_selects, is_causal, float(scale)};
  const Index parts = problem.parts(), work = 2 * problem.work_per_head() / parts;
  const Totals key_totals(key_grad, problem, parts), value_totals(value_grad, problem, parts);
  float scales[kStrip];
  fill(scales, kStrip, scale);
  parallel_for(problem.heads() * parts, work, [&](Index begin, Index end) {
    Strip strip(problem);
    const Sheet grads(kStrip, strip.value_width), slopes(problem.keys(), kStrip);
    for (Index task = begin; task < end; ++task) {
      const Index head = task / parts, part = task % parts;
      if (task == begin || part == 0) strip.start_head(head);
      const Rows to_keys = key_totals.cleared(head, part);
      const Rows to_values = value_totals.cleared(head, part);
      for (Index top = part * kStrip; top < problem.queries(); top += parts * kStrip) {
        const Matrix own = head_of(grad, head).block(top, 0, kStrip, strip.value_width);
        strip.weigh(top, gather(own, 1, grads));
        strip.multiply_pairs(strip.values, grads, strip.value_width, slopes);
        for (Index lane = 0; lane < strip.count; lane += kLanes) {
          through_softmax(problem, strip, lane, slopes);
        }
        if (query_grad.data) {
          strip.sum_over_keys(slopes, strip.keys, strip.width, scales, rows_of(query_grad, head));
        }
        if (to_keys.data) strip.add_over_queries(slopes, strip.queries, strip.width, to_keys);
        if (to_values.data) {
          strip.add_over_queries(strip.weights, grads, strip.value_width, to_values);
        }
      }
    }
  });
  key_totals.join(problem.heads());
  value_totals.join(problem.heads());
  return true;
}

}  // namespace

EXPORT_KERNELS(KERNEL(attention), KERNEL(attention_backward))
