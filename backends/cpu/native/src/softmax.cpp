// Softmax over the last dimension, and losses over classes.

#include "binding.h"
#include "maths_exponential.h"

namespace {

using Values = Dense<const float>;

// Calls body(row, start, width) for each row, where `start` is the place of its first element.
template <typename Body>
void for_each_row(const Values& x, const Body& body) {
  const Index width = x.size(-1);
  parallel_for(x.count() / width, 3 * width + 4 * kLanes, [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) body(row, row * width, width);
  });
}

float largest_in(const float* row, Index width) {
  Vec largest = constant(-kInfinity);
  for_each_vector(width, [&](Index at, int lanes) INLINED {
    largest = larger_lanes(largest, first(lanes, load(row + at, lanes), -kInfinity));
  });
  return largest_lane(largest)[0];
}

// log_softmax is x - largest - log_total. Adding those two first would lose the smaller.
struct Normaliser {
  float largest, log_total;

  ALWAYS_INLINE Vec operator()(Vec x) const { return x - largest - log_total; }
};

Normaliser normaliser_of(const float* row, Index width) {
  const float largest = largest_in(row, width);
  const auto weight = [&](Index at, int lanes) INLINED {
    return exp(load(row + at, lanes) - largest);
  };
  return {largest, __builtin_logf(sum_row(width, weight))};
}

bool softmax(Values x, Dense<float> out) {
  for_each_row(x, [&](Index, Index start, Index width) {
    const float* from = x.data + start;
    float* to = out.data + start;
    const float largest = largest_in(from, width);
    const float scale = 1 / sum_row(width, [&](Index at, int lanes) INLINED {
                          const Vec weight = exp(load(from + at, lanes) - largest);
                          store(to + at, weight, lanes);
                          return weight;
                        });
    for_each_vector(width, [&](Index at, int lanes)
                               INLINED { store(to + at, load(to + at, lanes) * scale, lanes); });
  });
  return true;
}

bool log_softmax(Values x, Dense<float> out) {
  for_each_row(x, [&](Index, Index start, Index width) {
    const Normaliser normalise = normaliser_of(x.data + start, width);
    for_each_vector(width, [&](Index at, int lanes) INLINED {
      store(out.data + start + at, normalise(load(x.data + start + at, lanes)), lanes);
    });
  });
  return true;
}

bool softmax_backward(Values grad, Values out, Dense<float> x_grad) {
  for_each_row(grad, [&](Index, Index start, Index width) {
    const float *g = grad.data + start, *y = out.data + start;
    float* to = x_grad.data + start;
    const float mean = sum_row(width, [&](Index at, int lanes) INLINED {
      return load(g + at, lanes) * load(y + at, lanes);
    });
    for_each_vector(width, [&](Index at, int lanes) INLINED {
      store(to + at, load(y + at, lanes) * (load(g + at, lanes) - mean), lanes);
    });
  });
  return true;
}

bool log_softmax_backward(Values grad, Values out, Dense<float> x_grad) {
  for_each_row(grad, [&](Index, Index start, Index width) {
    const float *g = grad.data + start, *y = out.data + start;
    float* to = x_grad.data + start;
    const float total =
        sum_row(width, [&](Index at, int lanes) INLINED { return load(g + at, lanes); });
    for_each_vector(width, [&](Index at, int lanes) INLINED {
      store(to + at, load(g + at, lanes) - exp(load(y + at, lanes)) * total, lanes);
    });
  });
  return true;
}

// Each row's loss is its label's share, times the cross-entropy with the smoothed label.
struct Labels {
  const int64_t* labels;
  const float* weights;
  Index ignored;

  bool counts(Index row) const { return labels[row] != ignored; }
  float share(Index row) const { return !counts(row) ? 0 : weights ? weights[labels[row]] : 1; }

  bool all_within(Index rows, Index classes) const {
    for (Index row = 0; row < rows; ++row) {
      if (counts(row) && (labels[row] < 0 || labels[row] >= classes)) return false;
    }
    return true;
  }

  double total_share(Index rows) const {
    double total = 0;
    for (Index row = 0; row < rows; ++row) total += share(row);
    return total;
  }

  float reduce(const float* losses, Index rows, bool mean) const {
    double total = 0;
    for (Index row = 0; row < rows; ++row) total += losses[row];
    return mean ? total / total_share(rows) : total;
  }

  // The gradient of a row's loss before its share. `grad` has a value for each row, or is 0-d.
  float slope(const Strided<const float>& grad, Index row, double divisor) const {
    return counts(row) ? grad.data[grad.ndim ? row * grad.stride(0) : 0] * share(row) / divisor : 0;
  }
};

// `out` is each row's loss, or if 0-d their sum or mean. Declines a label that is out of range.
bool cross_entropy(Values x, Dense<const int64_t> target, Optional<const float> weight,
                   Index ignore_index, double smoothing, bool mean, Dense<float> out,
                   Dense<float> normalisers) {
  const Index rows = x.size(0);
  const Labels labels = {target.data, weight.data, ignore_index};
  if (!labels.all_within(rows, x.size(1))) return false;
  const Scratch<float> scratch(out.ndim ? 0 : rows);
  float* const losses = out.ndim ? out.data : scratch;
  for_each_row(x, [&](Index row, Index start, Index width) {
    const float* from = x.data + start;
    const Normaliser normalise = normaliser_of(from, width);
    normalisers.data[2 * row] = normalise.largest;
    normalisers.data[2 * row + 1] = normalise.log_total;
    losses[row] = 0;
    if (!labels.counts(row)) return;
    double log_likelihood = normalise(constant(from[target.data[row]]))[0];
    if (smoothing) {
      const auto log_chance = [&](Index at, int lanes) INLINED {
        return normalise(load(from + at, lanes));
      };
      log_likelihood =
          (1 - smoothing) * log_likelihood + smoothing / width * sum_row(width, log_chance);
    }
    losses[row] = -log_likelihood * labels.share(row);
  });
  if (out.ndim == 0) *out.data = labels.reduce(losses, rows, mean);
  return true;
}

bool cross_entropy_backward(Strided<const float> grad, Values x, Dense<const int64_t> target,
                            Optional<const float> weight, Index ignore_index, double smoothing,
                            bool mean, Values normalisers, Dense<float> x_grad) {
  const Labels labels = {target.data, weight.data, ignore_index};
  // Labels changed through `.data` or NumPy pass the version check.
  if (!labels.all_within(x.size(0), x.size(1))) return false;
  const double divisor = mean ? labels.total_share(x.size(0)) : 1;
  for_each_row(x, [&](Index row, Index start, Index width) {
    const float* from = x.data + start;
    float* to = x_grad.data + start;
    const Normaliser normalise = {normalisers.data[2 * row], normalisers.data[2 * row + 1]};
    const float scale = labels.slope(grad, row, divisor);
    const float spread = smoothing / width;
    for_each_vector(width, [&](Index at, int lanes) INLINED {
      store(to + at, (exp(normalise(load(from + at, lanes))) - spread) * scale, lanes);
    });
    if (labels.counts(row)) to[target.data[row]] -= float(1 - smoothing) * scale;
  });
  return true;
}

// Like cross_entropy, from log-probabilities.
bool nll_loss(Values x, Dense<const int64_t> target, Optional<const float> weight,
              Index ignore_index, bool mean, Dense<float> out) {
  const Index rows = x.size(0), classes = x.size(1);
  const Labels labels = {target.data, weight.data, ignore_index};
  if (!labels.all_within(rows, classes)) return false;
  const Scratch<float> scratch(out.ndim ? 0 : rows);
  float* const losses = out.ndim ? out.data : scratch;
  for (Index row = 0; row < rows; ++row) {
    losses[row] =
        labels.counts(row) ? -x.data[row * classes + target.data[row]] * labels.share(row) : 0;
  }
  if (out.ndim == 0) *out.data = labels.reduce(losses, rows, mean);
  return true;
}

bool nll_loss_backward(Strided<const float> grad, Dense<const int64_t> target,
                       Optional<const float> weight, Index ignore_index, bool mean,
                       Dense<float> x_grad) {
  const Index rows = target.count(), classes = x_grad.size(-1);
  const Labels labels = {target.data, weight.data, ignore_index};
  if (!labels.all_within(rows, classes)) return false;
  const double divisor = mean ? labels.total_share(rows) : 1;
  parallel_for(rows, classes + kLanes, [&](Index begin, Index end) {
    fill(x_grad.data + begin * classes, (end - begin) * classes, 0);
    for (Index row = begin; row < end; ++row) {
      if (!labels.counts(row)) continue;
      x_grad.data[row * classes + target.data[row]] = -labels.slope(grad, row, divisor);
    }
  });
  return true;
}

}  // namespace

EXPORT_KERNELS(KERNEL(softmax), KERNEL(log_softmax), KERNEL(softmax_backward),
               KERNEL(log_softmax_backward), KERNEL(cross_entropy), KERNEL(cross_entropy_backward),
               KERNEL(nll_loss), KERNEL(nll_loss_backward))
