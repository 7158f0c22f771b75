// Layer normalisation, and RMS normalisation, which does not centre.
//
// Means are taken relative to the first element, so that constant data is centred exactly, and
// variances about the mean, in a second pass.

#include "binding.h"
#include "simd.h"

namespace {

using Values = Dense<const float>;
using Parameter = Optional<const float>;

ALWAYS_INLINE Vec load_or(const Parameter& values, Index place, int lanes, float absent) {
  return values ? load(values.data + place, lanes) : constant(absent);
}

template <typename Term>
ALWAYS_INLINE float mean_of_row(Index width, const Term& term) {
  return sum_row(width, term) / width;
}

// `statistics` gets each row's mean and inverse deviation.
template <bool kCentres>
bool row_norm(Values x, Parameter weight, Parameter bias, double eps, Dense<float> out,
              Dense<float> statistics) {
  const Index rows = statistics.size(0), width = x.count() / rows;
  parallel_for(rows, 2 * width, [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      const float* from = x.data + row * width;
      float* to = out.data + row * width;
      const auto excess = [&](Index at, int lanes) INLINED {
        return load(from + at, lanes) - from[0];
      };
      const float mean = kCentres ? from[0] + mean_of_row(width, excess) : 0;
      const float variance = mean_of_row(width, [&](Index at, int lanes) INLINED {
        const Vec centred = load(from + at, lanes) - mean;
        return centred * centred;
      });
      const float scale = 1 / __builtin_sqrtf(variance + float(eps));
      statistics.data[2 * row] = mean;
      statistics.data[2 * row + 1] = scale;
      for_each_vector(width, [&](Index at, int lanes) INLINED {
        const Vec standard = (load(from + at, lanes) - mean) * scale;
        store(to + at, standard * load_or(weight, at, lanes, 1) + load_or(bias, at, lanes, 0),
              lanes);
      });
    }
  });
  return true;
}

// `parameter_grads` is (2, width): the weight's gradient, then the bias's.
template <bool kCentres>
bool row_norm_backward(Values grad, Values x, Parameter weight, Values statistics,
                       Optional<float> x_grad, Dense<float> parameter_grads) {
  constexpr Index kRowsPerFlush = 128;
  const Index rows = statistics.size(0), width = x.count() / rows, padded = round_up(width, kLanes);
  const Index parts = smaller(threads_for(4 * x.count()), rows);
  const Scratch<double> totals(parts * 2 * padded);
  __builtin_memset(totals, 0, parts * 2 * padded * sizeof(double));
  run_parts(parts, rows, [&](Index part, Index begin, Index end) {
    const Scratch<float> sums(2 * padded);
    fill(sums, 2 * padded, 0);
    for (Index row = begin; row < end; ++row) {
      const float *from = x.data + row * width, *grads = grad.data + row * width;
      const float mean = statistics.data[2 * row], scale = statistics.data[2 * row + 1];
      const auto standard = [&](Index at, int lanes) INLINED {
        return (load(from + at, lanes) - mean) * scale;
      };
      const auto weighted = [&](Index at, int lanes) INLINED {
        return load(grads + at, lanes) * load_or(weight, at, lanes, 1);
      };
      const float shift = kCentres ? mean_of_row(width, weighted) : 0;
      const float slope = mean_of_row(width, [&](Index at, int lanes) INLINED {
        return weighted(at, lanes) * standard(at, lanes);
      });
      for_each_vector(width, [&](Index at, int lanes) INLINED {
        const Vec g = load(grads + at, lanes), z = standard(at, lanes);
        const Vec result = (weighted(at, lanes) - shift - z * slope) * scale;
        store(sums + at, load(sums + at) + g * z);
        if (kCentres) store(sums + padded + at, load(sums + padded + at) + g);
        if (x_grad) store(x_grad.data + row * width + at, result, lanes);
      });
      if ((end - 1 - row) % kRowsPerFlush) continue;
      for (Index at = 0; at < 2 * padded; ++at) totals[part * 2 * padded + at] += sums[at];
      fill(sums, 2 * padded, 0);
    }
  });
  for (Index at = 0; at < 2 * width; ++at) {
    const Index place = at < width ? at : at - width + padded;
    double total = 0;
    for (Index part = 0; part < parts; ++part) total += totals[part * 2 * padded + place];
    parameter_grads.data[at] = total;
  }
  return true;
}

constexpr auto layer_norm = row_norm<true>, rms_norm = row_norm<false>;
constexpr auto layer_norm_backward = row_norm_backward<true>;
constexpr auto rms_norm_backward = row_norm_backward<false>;

}  // namespace

EXPORT_KERNELS(KERNEL(layer_norm), KERNEL(layer_norm_backward), KERNEL(rms_norm),
               KERNEL(rms_norm_backward))
