// Group normalisation of (images, channels, places), or of (images, places, channels).
//
// A task has whole groups of one image, so its second pass finds them in cache. As in batch
// normalisation, means are taken relative to a first element, and totals are doubles.

#include "binding.h"
#include "piece.h"

namespace {

using Values = Dense<const float>;
using Parameter = Optional<const float>;

class Images {
 public:
  const Index count, channels, places, group_size;

  Images(const Values& x, Index groups, bool channels_last)
      : count(x.size(0)),
        channels(x.size(channels_last ? 2 : 1)),
        places(x.size(channels_last ? 1 : 2)),
        group_size(channels / groups),
        groups_(groups),
        is_planar_(!channels_last && places > 1) {}

  // Where a channel of an image begins.
  Index start(Index image, Index channel) const {
    return image * channels * places + channel * (is_planar_ ? places : 1);
  }

  // Calls body(image, begin, end) for ranges of channels, in parallel.
  template <typename Body>
  void for_each_range(const Body& body) const {
    // Interleaved channels share cache lines, so an image is split only to keep the threads busy.
    const Index threads = threads_for(2 * count * channels * places);
    const Index ranges = is_planar_ ? groups_ : smaller(divide_up(threads, count), groups_);
    parallel_for(count * ranges, 2 * channels * places / ranges, [&](Index begin, Index end) {
      for (Index task = begin; task < end; ++task) {
        const Index range = task % ranges;
        body(task / ranges, groups_ * range / ranges * group_size,
             groups_ * (range + 1) / ranges * group_size);
      }
    });
  }

  template <typename Body>
  void for_each_piece(Index image, Index begin, Index end, const Body& body) const {
    const Index rows = is_planar_ ? 1 : places, block = even_piece(rows, 64);
    for (Index row = 0; row < rows; row += block) {
      for (Index channel = begin; channel < end; channel += is_planar_ ? 1 : kLanes) {
        const int lanes = is_planar_ ? 1 : lanes_of(end - channel);
        body(Piece{start(image, channel) + row * channels, smaller(block, rows - row), channels,
                   is_planar_ ? places : lanes, channel, lanes});
      }
    }
  }

 private:
  const Index groups_;
  const bool is_planar_;
};

// `statistics` is (2, images * channels): the mean of each channel's group, then its variance.
bool group_norm(Values x, bool channels_last, Parameter weight, Parameter bias, Index groups,
                double eps, Dense<float> out, Dense<float> statistics) {
  const Images images(x, groups, channels_last);
  const Index channels = images.channels, size = images.group_size, slots = statistics.size(1);
  const Scratch<double> all_totals(2 * slots);
  const Scratch<float> all_origins(slots), all_scales(slots);
  images.for_each_range([&, from = x.data, to = out.data](Index image, Index begin, Index end) {
    double* const totals = all_totals + 2 * image * channels;
    float *const origins = all_origins + image * channels,
                 *const scales = all_scales + image * channels;
    float *const means = statistics.data + image * channels, *const variances = means + slots;
    __builtin_memset(totals + 2 * begin, 0, 2 * (end - begin) * sizeof(double));
    for (Index group = begin; group < end; group += size) {
      fill(origins + group, size, from[images.start(image, group)]);
    }
    images.for_each_piece(image, begin, end, [=](const Piece piece) {
      piece.add_moments(
          from, [&](int lane) { return origins[piece.channel + lane]; },
          totals + 2 * piece.channel);
    });
    for (Index group = begin; group < end; group += size) {
      double sum = 0, squares = 0;
      for (Index at = group; at < group + size; ++at) {
        sum += totals[2 * at], squares += totals[2 * at + 1];
      }
      const double count = size * images.places, mean = sum / count;
      const float variance = larger(squares / count - mean * mean, 0.0);
      const float scale = 1 / __builtin_sqrtf(variance + float(eps));
      for (Index at = group; at < group + size; ++at) {
        means[at] = origins[at] + mean, variances[at] = variance;
        scales[at] = weight ? weight.data[at] * scale : scale;
      }
    }
    images.for_each_piece(image, begin, end, [&](const Piece piece) {
      const Vec mean = piece.read(means + piece.channel);
      const Vec scale = piece.read(scales + piece.channel);
      const Vec shift = bias ? piece.read(bias.data + piece.channel) : Vec{};
      piece.for_each([=](Index at, int lanes) INLINED {
        store(to + at, (load(from + at, lanes) - mean) * scale + shift, lanes);
      });
    });
  });
  return true;
}

// `parameter_grads` is (2, channels): the weight's gradient, then the bias's.
bool group_norm_backward(Values grad, Values x, bool channels_last, Parameter weight,
                         Values statistics, Index groups, double eps, Optional<float> x_grad,
                         Dense<float> parameter_grads) {
  const Images images(x, groups, channels_last);
  const Index channels = images.channels, size = images.group_size, slots = statistics.size(1);
  const float *const from = x.data, *const grads = grad.data;
  const Scratch<double> all_totals(2 * slots);
  const Scratch<float> factors(3 * slots);
  images.for_each_range([&, to = x_grad.data](Index image, Index begin, Index end) {
    double* const totals = all_totals + 2 * image * channels;
    const float *const means = statistics.data + image * channels, *const variances = means + slots;
    float *const gains = factors + image * channels, *const shifts = gains + slots,
                 *const slopes = shifts + slots;
    __builtin_memset(totals + 2 * begin, 0, 2 * (end - begin) * sizeof(double));
    images.for_each_piece(image, begin, end, [=](const Piece piece) {
      piece.add_gradients(grads, from, piece.read(means + piece.channel),
                          totals + 2 * piece.channel);
    });
    for (Index group = begin; group < end; group += size) {
      const double scale = 1 / __builtin_sqrt(variances[group] + eps);
      double along = 0, plain = 0;
      for (Index at = group; at < group + size; ++at) {
        gains[at] = weight ? weight.data[at] * scale : scale;
        totals[2 * at] *= scale;
        along += gains[at] * totals[2 * at], plain += gains[at] * totals[2 * at + 1];
      }
      fill(shifts + group, size, plain / (size * images.places));
      fill(slopes + group, size, along * scale / (size * images.places));
    }
    if (!to) return;
    images.for_each_piece(image, begin, end, [=](const Piece piece) {
      const Vec mean = piece.read(means + piece.channel), gain = piece.read(gains + piece.channel);
      const Vec shift = piece.read(shifts + piece.channel);
      const Vec slope = piece.read(slopes + piece.channel);
      piece.for_each([=](Index at, int lanes) INLINED {
        const Vec centred = load(from + at, lanes) - mean;
        store(to + at, load(grads + at, lanes) * gain - shift - centred * slope, lanes);
      });
    });
  });
  for (Index image = 1; image < images.count; ++image) {
    const double* const totals = all_totals + 2 * image * channels;
    for (Index at = 0; at < 2 * channels; ++at) all_totals[at] += totals[at];
  }
  for (Index at = 0; at < channels; ++at) {
    parameter_grads.data[at] = all_totals[2 * at];
    parameter_grads.data[channels + at] = all_totals[2 * at + 1];
  }
  return true;
}

}  // namespace

EXPORT_KERNELS(KERNEL(group_norm), KERNEL(group_norm_backward))
