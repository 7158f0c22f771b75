// cross_entropy and nll_loss. Each label has a row of scores, one for each class.
// `weight` may be null, which gives each class a weight of 1.

#include "errors.cuh"
#include "rows.cuh"

// Where the rows are in an array of shape (batch, classes, positions).
using Strides = Array<Index, 3>;

DEVICE Index start_of(Index row, Index positions, const Strides& strides) {
  if (positions == 1) return row * strides[0];
  return row / positions * strides[0] + row % positions * strides[2];
}

// Packs are only used where the classes are adjacent.
template <int kWidth>
DEVICE Index offset_of(int column, const Strides& strides) {
  return kWidth > 1 ? column : column * strides[1];
}

DEVICE float weight_of(const float* weight, int column) { return weight ? weight[column] : 1; }

// One that is ignored or out of range is at column -1, and weighs nothing.
struct Label {
  int column = -1;
  float weight = 0;

  DEVICE Label(Index given, Index ignored, int classes, const float* weights) {
    if (given == ignored || given < 0 || given >= classes) return;
    column = given;
    weight = weight_of(weights, column);
  }
  DEVICE bool counts() const { return column >= 0; }
};

// Losses

// The sum of the losses is divided by `divisor`, if there is one: the sum of the labels' weights.
DEVICE void finish(float loss, float weight, float* out, float* divisor) {
  *out = divisor ? loss / weight : loss;
  if (divisor) *divisor = weight;
}

// Adds up a block's rows. If there are several blocks, `finish_loss` adds up their `parts`.
template <int kThreads>
DEVICE void add_up_block(float loss, float weight, float* out, float* divisor, float* parts) {
  const Array<float, 2> sums = {{team_sum<kThreads>(loss), team_sum<kThreads>(weight)}};
  if (threadIdx.x != 0) return;
  if (parts) {
    store(parts + 2 * Index{blockIdx.x}, sums);
  } else {
    finish(sums[0], sums[1], out, divisor);
  }
}

template <int kThreads>
KERNEL void finish_loss(const float* parts, Index count, float* out, float* divisor) {
  double loss = 0, weight = 0;
  for (Index part = threadIdx.x; part < count; part += kThreads) {
    const auto sums = load<2>(parts + 2 * part);
    loss += sums[0];
    weight += sums[1];
  }
  add_up_block<kThreads>(loss, weight, out, divisor, nullptr);
}

// What backward needs of a row: log p = score - largest - log_total, and the loss is -log p
// weighted by a distribution whose sum is `mass`.
enum Kept { kLargest, kLogTotal, kMass, kKeptPerRow };

template <typename T, int kThreads, int kTeam, int kWidth, bool kSmooths>
KERNEL void cross_entropy(const T* x, const Array<Index, 3>& strides, const Index* target,
                          const float* weight, Index rows, int classes, Index positions,
                          Index ignored, bool reduces, float* out, float* divisor, float* parts,
                          Errors errors, float smoothing, float* kept) {
  const Index row = thread_number() / kTeam;
  const bool has_row = row < rows, leads = has_row && threadIdx.x % kTeam == 0;
  const Index given = has_row ? target[row] : ignored;
  const Label label(given, ignored, classes, weight);
  if (leads && given != ignored && !label.counts()) errors.report(given, classes);
  x += has_row ? start_of(row, positions, strides) : 0;
  const float picked = label.counts() ? widen(x[label.column * strides[1]]) : 0;

  // Scores are summed relative to one of them, so that what they have in common costs no digits.
  const float pivot = isfinite(picked) ? picked : 0;
  float spread = 0, all_weights = 0;
  Exponentials own;
  for_each_pack<kTeam, kWidth>(x, has_row ? classes : 0, [&](int column, auto width) {
    constexpr int kLanes = decltype(width)::value;
    const auto scores = load<kLanes>(x + offset_of<kWidth>(column, strides));
    own.add(scores);
    if constexpr (kSmooths) {
      UNROLLED for (int lane = 0; lane < kLanes; ++lane) {
        const float share = weight_of(weight, column + lane);
        spread += share * (pivot - scores[lane]);
        all_weights += share;
      }
    }
  });
  const auto [largest, total] = own.of_team<kTeam>();
  const float log_total = logf(total);
  float loss = label.weight * (largest - picked + log_total), mass = label.weight;
  if constexpr (kSmooths) {
    all_weights = team_sum<kTeam>(all_weights);
    spread = team_sum<kTeam>(spread) + all_weights * (largest - pivot + log_total);
    loss = (1 - smoothing) * loss + smoothing / classes * spread;
    mass = (1 - smoothing) * mass + smoothing / classes * all_weights;
  }

  if (!leads || !label.counts()) loss = 0;
  if (leads) {
    kept[row * kKeptPerRow + kLargest] = largest;
    kept[row * kKeptPerRow + kLogTotal] = log_total;
    kept[row * kKeptPerRow + kMass] = mass;
    if (!reduces) out[row] = loss;
  }
  if (reduces) add_up_block<kThreads>(loss, leads ? label.weight : 0, out, divisor, parts);
}

template <typename T, int kThreads>
KERNEL void nll_loss(const T* x, const Array<Index, 3>& strides, const Index* target,
                     const float* weight, Index rows, int classes, Index positions, Index ignored,
                     bool reduces, float* out, float* divisor, float* parts, Errors errors) {
  const Index row = thread_number();
  const Index given = row < rows ? target[row] : ignored;
  const Label label(given, ignored, classes, weight);
  if (given != ignored && !label.counts()) errors.report(given, classes);
  float loss = 0;
  if (label.counts()) {
    loss = -label.weight * widen(x[start_of(row, positions, strides) + label.column * strides[1]]);
  }
  if (reduces) return add_up_block<kThreads>(loss, label.weight, out, divisor, parts);
  if (row < rows) out[row] = loss;
}

// Gradients

DEVICE float grad_of_row(const float* grad, Index row, bool reduces, const float* divisor) {
  return divisor ? *grad / *divisor : grad[reduces ? 0 : row];
}

// With packs, each row of `out` is as far from an aligned address as that row of `x`.
template <typename T, int kTeam, int kWidth, bool kSmooths>
KERNEL void cross_entropy_backward(T* __restrict__ out, const Array<Index, 3>& out_strides,
                                   const Index* target, const float* weight, Index rows,
                                   int classes, Index positions, Index ignored, bool reduces,
                                   const float* grad, const float* divisor, const T* __restrict__ x,
                                   const Array<Index, 3>& strides, float smoothing,
                                   const float* kept) {
  const Index row = thread_number() / kTeam;
  if (row >= rows) return;
  const Label label(target[row], ignored, classes, weight);
  const float g = label.counts() ? grad_of_row(grad, row, reduces, divisor) : 0;
  kept += row * kKeptPerRow;
  const float largest = kept[kLargest], log_total = kept[kLogTotal], scale = g * kept[kMass];
  const float at_label = g * (1 - smoothing) * label.weight, at_each = g * smoothing / classes;
  x += start_of(row, positions, strides);
  out += start_of(row, positions, out_strides);
  for_each_pack<kTeam, kWidth>(out, classes, [&](int column, auto width) {
    constexpr int kLanes = decltype(width)::value;
    auto values = load<kLanes>(x + offset_of<kWidth>(column, strides));
    UNROLLED for (int lane = 0; lane < kLanes; ++lane) {
      const float log_p = values[lane] - largest - log_total;
      // A half type would round away what the slower exponential gains.
      values[lane] = scale * (sizeof(T) == 2 ? __expf(log_p) : expf(log_p));
      // As an `if`, this would put the values on the stack.
      values[lane] -= label.column - column == lane ? at_label : 0;
      if constexpr (kSmooths) values[lane] -= at_each * weight_of(weight, column + lane);
    }
    store(out + offset_of<kWidth>(column, out_strides), values);
  });
}

template <typename T, int kTeam, int kWidth>
KERNEL void nll_loss_backward(T* out, const Array<Index, 3>& out_strides, const Index* target,
                              const float* weight, Index rows, int classes, Index positions,
                              Index ignored, bool reduces, const float* grad,
                              const float* divisor) {
  const Index row = thread_number() / kTeam;
  if (row >= rows) return;
  const Label label(target[row], ignored, classes, weight);
  const float at_label = -label.weight * grad_of_row(grad, row, reduces, divisor);
  out += start_of(row, positions, out_strides);
  for_each_pack<kTeam, kWidth>(out, classes, [&](int column, auto width) {
    constexpr int kLanes = decltype(width)::value;
    Array<float, kLanes> values;
    UNROLLED for (int lane = 0; lane < kLanes; ++lane) {
      values[lane] = label.column - column == lane ? at_label : 0;
    }
    store(out + offset_of<kWidth>(column, out_strides), values);
  });
}
