// Batch normalisation of an (outer, channels, inner) array, in two passes over memory.
//
// Means are taken relative to a first element, so that constant data is centred exactly. Each piece
// gives its variance about its own mean while it is in cache, and pieces are merged as doubles.

#include "binding.h"
#include "piece.h"

namespace {

using Values = Dense<const float>;
using Parameter = Optional<const float>;

class Pieces {
 public:
  explicit Pieces(const Values& x)
      : outer_(x.size(0)),
        channels_(x.size(1)),
        inner_(x.size(2)),
        rows_(even_piece(outer_, inner_ == 1 ? 128 : smaller<Index>(divide_up(2048, inner_), 128))),
        groups_(inner_ == 1 ? divide_up(channels_, kLanes) : channels_),
        count_(divide_up(outer_, rows_) * groups_),
        parts_(smaller(threads_for(2 * x.count()), count_)),
        stride_(round_up(2 * channels_, 8)),
        totals_(parts_ * stride_) {}

  template <typename Body>
  void for_each(const Body& body) const {
    run_parts(parts_, count_, [&](Index part, Index begin, Index end) {
      for (Index number = begin; number < end; ++number) body(piece(number), part);
    });
  }

  // Calls body(piece, totals), which adds to two totals for each channel of the piece. Returns the
  // two for each channel.
  template <typename Body>
  const double* sum(const Body& body) const {
    __builtin_memset(totals_, 0, parts_ * stride_ * sizeof(double));
    for_each([&](const Piece piece, Index part) {
      body(piece, totals_ + part * stride_ + 2 * piece.channel);
    });
    for (Index part = 1; part < parts_; ++part) {
      for (Index at = 0; at < 2 * channels_; ++at) totals_[at] += totals_[part * stride_ + at];
    }
    return totals_;
  }

 private:
  Piece piece(Index number) const {
    const Index row = number / groups_ * rows_, pitch = channels_ * inner_;
    const Index channel = number % groups_ * (inner_ == 1 ? kLanes : 1);
    const int lanes = inner_ == 1 ? lanes_of(channels_ - channel) : 1;
    return {row * pitch + channel * inner_,
            smaller(rows_, outer_ - row),
            pitch,
            inner_ * lanes,
            channel,
            lanes};
  }

  const Index outer_, channels_, inner_, rows_, groups_, count_, parts_, stride_;
  const Scratch<double> totals_;
};

// `statistics` is (2, channels): the means, then the variances.
bool batch_norm(Values x, Parameter weight, Parameter bias, double eps, Dense<float> out,
                Dense<float> statistics) {
  const Index channels = x.size(1), inner = x.size(2);
  const float* const from = x.data;
  const Pieces pieces(x);
  const double* const totals = pieces.sum([=](const Piece piece, double* sums) {
    piece.add_moments(from, [&](int lane) { return from[(piece.channel + lane) * inner]; }, sums);
  });
  const Scratch<float> scales(channels);
  const double count = x.size(0) * inner;
  for (Index channel = 0; channel < channels; ++channel) {
    const double mean = totals[2 * channel] / count;
    const float variance = larger(totals[2 * channel + 1] / count - mean * mean, 0.0);
    statistics.data[channel] = from[channel * inner] + mean;
    statistics.data[channels + channel] = variance;
    scales[channel] = (weight ? weight.data[channel] : 1) / __builtin_sqrtf(variance + float(eps));
  }
  pieces.for_each([&, from, to = out.data](const Piece piece, Index) {
    const Vec mean = piece.read(statistics.data + piece.channel);
    const Vec scale = piece.read(scales + piece.channel);
    const Vec shift = bias ? piece.read(bias.data + piece.channel) : Vec{};
    piece.for_each([=](Index at, int lanes) INLINED {
      store(to + at, (load(from + at, lanes) - mean) * scale + shift, lanes);
    });
  });
  return true;
}

// `parameter_grads` is (2, channels): the weight's gradient, then the bias's.
bool batch_norm_backward(Values grad, Values x, Parameter weight, Values statistics, double eps,
                         Optional<float> x_grad, Dense<float> parameter_grads) {
  const Index channels = x.size(1);
  const float *const from = x.data, *const grads = grad.data;
  const Pieces pieces(x);
  const double* const totals = pieces.sum([=](const Piece piece, double* sums) {
    piece.add_gradients(grads, from, piece.read(statistics.data + piece.channel), sums);
  });
  const Scratch<float> factors(3 * channels);
  float *const shifts = factors, *const slopes = shifts + channels,
               *const gains = slopes + channels;
  const double count = x.size(0) * x.size(2);
  for (Index channel = 0; channel < channels; ++channel) {
    const double scale = 1 / __builtin_sqrt(statistics.data[channels + channel] + eps);
    parameter_grads.data[channel] = totals[2 * channel] * scale;
    parameter_grads.data[channels + channel] = totals[2 * channel + 1];
    shifts[channel] = totals[2 * channel + 1] / count;
    slopes[channel] = totals[2 * channel] * scale * scale / count;
    gains[channel] = (weight ? weight.data[channel] : 1) * scale;
  }
  if (!x_grad) return true;
  pieces.for_each([=, to = x_grad.data](const Piece piece, Index) {
    const Vec mean = piece.read(statistics.data + piece.channel),
              shift = piece.read(shifts + piece.channel);
    const Vec slope = piece.read(slopes + piece.channel), gain = piece.read(gains + piece.channel);
    piece.for_each([=](Index at, int lanes) INLINED {
      const Vec centred = load(from + at, lanes) - mean;
      store(to + at, (load(grads + at, lanes) - shift - centred * slope) * gain, lanes);
    });
  });
  return true;
}

}  // namespace

EXPORT_KERNELS(KERNEL(batch_norm), KERNEL(batch_norm_backward))
