// Max and average pooling.

#include "binding.h"
#include "channelwise.h"

namespace {

// Calls body(known, x, window, output, channel) for each vector of outputs. `known` is what
// row(place) returned for the place of its row.
template <typename Row, typename Body>
ALWAYS_INLINE void for_each_window(const Patch& patch, const Row& row, const Body& body) {
  const Box box = patch.box;
  const Index *corner = patch.corners, *target = patch.targets, channels = patch.inputs.channels;
  float *const inputs = patch.inputs.data, *const outputs = patch.outputs.data;
  Index place[kAxes];
  for (Index line = 0; line < box.count[kImage] * box.count[kZ]; ++line) {
    place[kImage] = box.start[kImage] + line / box.count[kZ];
    place[kZ] = box.start[kZ] + line % box.count[kZ];
    for (place[kY] = box.start[kY]; place[kY] < box.start[kY] + box.count[kY]; ++place[kY]) {
      const auto known = row(place);
      for (Index x = box.start[kX]; x < box.start[kX] + box.count[kX]; ++x, ++corner, ++target) {
        float *const window = inputs + *corner, *const output = outputs + *target;
        for (Index at = 0; at < channels; at += kLanes)
          body(known, x, window + at, output + at, at);
      }
    }
  }
}

// The number of the tap that won each window. The array is (image, *place, words), and holds a
// byte for each channel, or a word if there are too many taps for a byte.
class Winners {
 public:
  Winners(const Strided<const int32_t>& array, const Images& out, const Window& window)
      : data_(reinterpret_cast<char*>(const_cast<int32_t*>(array.data))),
        height_(out.size[kY]),
        depth_(out.size[kZ]),
        pitch_(array.size(-1) * sizeof(int32_t)),
        row_bytes_(out.size[kX] * pitch_),
        bytes_(window.taps() > 256 ? 4 : 1) {}

  char* row(const Index* place, Index channel) const {
    const Index number = (place[kImage] * depth_ + place[kZ]) * height_ + place[kY];
    return data_ + number * row_bytes_ + channel * bytes_;
  }

  ALWAYS_INLINE void write(char* row, Index x, Index channel, Ints taps) const {
    char* const to = row + x * pitch_ + channel * bytes_;
    if (bytes_ > 1) return store(reinterpret_cast<float*>(to), Vec(taps));
    *reinterpret_cast<Bytes*>(to) = __builtin_convertvector(taps, Bytes);
  }

  ALWAYS_INLINE Ints read(const char* row, Index x, Index channel) const {
    const char* const from = row + x * pitch_ + channel * bytes_;
    if (bytes_ > 1) return Ints(load(reinterpret_cast<const float*>(from)));
    return widen(reinterpret_cast<const uint8_t*>(from), kEachLane);
  }

 private:
  typedef uint8_t Bytes __attribute__((vector_size(kLanes), aligned(1)));

  // GCC makes one instruction of this, but not of a conversion.
  template <int... Lane>
  static ALWAYS_INLINE Ints widen(const uint8_t* bytes, Sequence<Lane...>) {
    return Ints{bytes[Lane]...};
  }

  char* data_;
  Index height_, depth_, pitch_, row_bytes_, bytes_;
};

// Along one axis, the first tap of an output that is past the padding in front.
ALWAYS_INLINE Index first_tap(const Window& window, int axis, Index output) {
  const Index outside = window.padding[axis] - output * window.stride[axis];
  if (outside <= 0) return 0;
  return smaller(divide_up(outside, window.dilation[axis]), window.size[axis] - 1);
}

// Finds each window's first NaN, or else its first largest element. Padding never wins a tie.
bool max_pool(Strided<const float> x, Strided<float> out, Dense<int32_t> numbers,
              List<Index> geometry) {
  const Window window = Window::of(geometry);
  const Images outputs = Images::of(out);
  const Winners shared({numbers.data, numbers.ndim, numbers.shape}, outputs, window);
  Channelwise(Images::of(x), outputs, window).gather(-kInfinity, [&](const Patch& patch) {
    struct Row {
      char* winners;
      Index first_tap;
    };
    const Winners winners = shared;
    const Index *const taps = patch.taps, count = window.taps();
    for_each_window(
        patch,
        [&](const Index* place) INLINED {
          const Index line =
              first_tap(window, kZ, place[kZ]) * window.size[kY] + first_tap(window, kY, place[kY]);
          return Row{winners.row(place, patch.first_channel), line * window.size[kX]};
        },
        [&](Row row, Index column, const float* from, float* to, Index channel) INLINED {
          const Index start = row.first_tap + first_tap(window, kX, column);
          Vec best = load(from + taps[start]);
          Ints winner = int32_t(start) + Ints{}, number = winner;
          NOT_UNROLLED for (Index tap = start + 1; tap < count; ++tap) {
            const Vec value = load(from + taps[tap]);
            const Ints holds = (value <= best) | (best != best);
            number += 1;
            best = holds ? best : value;
            winner = holds ? winner : number;
          }
          store(to, best);
          winners.write(row.winners, column, channel, winner);
        });
  });
  return true;
}

bool max_pool_backward(Strided<const float> grad, Dense<const int32_t> numbers,
                       Strided<float> x_grad, List<Index> geometry) {
  const Window window = Window::of(geometry);
  const Images grads = Images::of(grad);
  const Winners shared(numbers, grads, window);
  Channelwise(Images::of(x_grad), grads, window).scatter([&](const Patch& patch) {
    const Adder add = patch.adder;
    const Winners winners = shared;
    const Index *const taps = patch.taps, count = window.taps();
    for_each_window(
        patch, [&](const Index* place) INLINED { return winners.row(place, patch.first_channel); },
        [&](const char* row, Index column, float* to, const float* from, Index channel) INLINED {
          const Vec share = load(from);
          Ints remaining = winners.read(row, column, channel);
          NOT_UNROLLED for (Index tap = 0; tap < count; ++tap, remaining -= 1) {
            add(to + taps[tap], select(remaining == 0, share, Vec{}));
          }
        });
  });
  return true;
}

// What a window's sum is divided by: `fixed` unless that is 0, and otherwise the taps that count.
struct Divisor {
  Window window;
  Images inputs;
  bool counts_padding;
  Index fixed;

  ALWAYS_INLINE Index along(int axis, Index output) const {
    const Index margin = counts_padding ? window.padding[axis] : 0;
    const Index start = output * window.stride[axis] - window.padding[axis];
    return smaller(start + window.size[axis], inputs.size[axis] + margin) - larger(start, -margin);
  }

  template <typename Body>
  ALWAYS_INLINE void for_each(const Patch& patch, const Body& body) const {
    for_each_window(
        patch,
        [&](const Index* place) INLINED { return along(kZ, place[kZ]) * along(kY, place[kY]); },
        [&](Index lines, Index column, float* corner, float* output, Index)
            INLINED { body(corner, output, float(fixed ? fixed : lines * along(kX, column))); });
  }
};

bool avg_pool(Strided<const float> x, Strided<float> out, List<Index> geometry, bool counts_padding,
              Index fixed) {
  constexpr Index kTapsPerSum = 256;  // The error of one running sum grows with its length.
  const Divisor divisors = {Window::of(geometry), Images::of(x), counts_padding, fixed};
  Channelwise(divisors.inputs, Images::of(out), divisors.window).gather(0, [&](const Patch& patch) {
    const Index *const taps = patch.taps, count = divisors.window.taps();
    divisors.for_each(patch, [&](const float* from, float* to, float divisor) INLINED {
      Vec total = {};
      for (Index tap = 0; tap < count;) {
        Vec sum = {};
        const Index stop = smaller(tap + kTapsPerSum, count);
        NOT_UNROLLED for (; tap < stop; ++tap) sum += load(from + taps[tap]);
        total += sum;
      }
      store(to, total / divisor);
    });
  });
  return true;
}

bool avg_pool_backward(Strided<const float> grad, Strided<float> x_grad, List<Index> geometry,
                       bool counts_padding, Index fixed) {
  const Divisor divisors = {Window::of(geometry), Images::of(x_grad), counts_padding, fixed};
  Channelwise(divisors.inputs, Images::of(grad), divisors.window).scatter([&](const Patch& patch) {
    const Adder add = patch.adder;
    const Index *const taps = patch.taps, count = divisors.window.taps();
    divisors.for_each(patch, [&](float* to, const float* from, float divisor) INLINED {
      const Vec share = load(from) / divisor;
      NOT_UNROLLED for (Index tap = 0; tap < count; ++tap) { add(to + taps[tap], share); }
    });
  });
  return true;
}

}  // namespace

EXPORT_KERNELS(KERNEL(max_pool), KERNEL(max_pool_backward), KERNEL(avg_pool),
               KERNEL(avg_pool_backward))
