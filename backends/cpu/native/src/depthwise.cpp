// Convolution in which each channel has one filter of its own, and its gradients.

#include "binding.h"
#include "channelwise.h"
#include "filter_sums.h"

namespace {

constexpr int kPixels = kPixelsPerAdvance;

// Calls body(Constant<count>, first) for runs of pixels, with no pixel visited twice.
template <typename Body>
ALWAYS_INLINE void for_each_run(Index pixels, const Body& body) {
  Index first = 0;
  for (; first + kPixels <= pixels; first += kPixels) body(Constant<kPixels>{}, first);
  for (; first < pixels; ++first) body(Constant<1>{}, first);
}

void convolve_patch(const Patch& patch, Index taps, const float* weights, Index width,
                    const float* bias) {
  const Index channels = patch.inputs.channels, *const offsets = patch.taps;
  for_each_run(patch.box.pixels(), [&](auto count, Index first) INLINED {
    patch.ahead->advance();
    const float* windows[count.value];
    UNROLLED for (int each = 0; each < count.value; ++each) {
      windows[each] = patch.inputs.data + patch.corners[first + each];
    }
    for (Index at = 0; at < channels; at += kLanes) {
      Vec sums[count.value];
      const Vec start = bias ? load(bias + at, lanes_of(channels - at)) : Vec{};
      UNROLLED for (Vec& sum : sums) sum = start;
      NOT_UNROLLED for (Index tap = 0; tap < taps; ++tap) {
        const Vec weight = load(weights + tap * width + at);
        Index offset = offsets[tap] + at;
        OPAQUE(offset);
        UNROLLED for (int each = 0; each < count.value; ++each) {
          sums[each] += weight * load(windows[each] + offset);
        }
      }
      UNROLLED for (int each = 0; each < count.value; ++each) {
        store(patch.outputs.data + patch.targets[first + each] + at, sums[each]);
      }
    }
  });
}

void spread_patch(const Patch& patch, Index taps, const float* weights, Index width) {
  const Adder add = patch.adder;
  const Index channels = patch.inputs.channels, *const offsets = patch.taps;
  for_each_run(patch.box.pixels(), [&](auto count, Index first) INLINED {
    float* windows[count.value];
    UNROLLED for (int each = 0; each < count.value; ++each) {
      windows[each] = patch.inputs.data + patch.corners[first + each];
    }
    for (Index at = 0; at < channels; at += kLanes) {
      Vec grads[count.value];
      UNROLLED for (int each = 0; each < count.value; ++each) {
        grads[each] = load(patch.outputs.data + patch.targets[first + each] + at);
      }
      NOT_UNROLLED for (Index tap = 0; tap < taps; ++tap) {
        const Vec weight = load(weights + tap * width + at);
        Index offset = offsets[tap] + at;
        OPAQUE(offset);
        UNROLLED for (int each = 0; each < count.value; ++each) {
          add(windows[each] + offset, weight * grads[each]);
        }
      }
    }
  });
}

// The images are gapless, in either layout.
void add_bias(const Images& images, const float* bias) {
  const bool is_last = images.channel_step == 1;
  const Index channels = images.channels, plane = images.pixels() / images.size[kImage];
  const Index length = is_last ? channels : plane;
  parallel_for(images.pixels() * channels / length, length, [&](Index begin, Index end) {
    for (Index line = begin; line < end; ++line) {
      float* const to = images.data + line * length;
      const float* const from = is_last ? bias : bias + line % channels;
      for_each_vector(length, [&](Index at, int lanes) INLINED {
        const Vec addend = is_last ? load(from + at, lanes) : constant(*from);
        store(to + at, load(to + at, lanes) + addend, lanes);
      });
    }
  });
}

// If `transposed`, `x` is the gradient of the convolution's result, and `out` that of its input.
bool convolve(Strided<const float> x, Strided<const float> weight, Optional<const float> bias,
              Strided<float> out, List<Index> geometry, Index /*groups*/, bool transposed) {
  Window window = Window::of(geometry);
  Filters filters = Filters::of(weight, 1);
  // Gathering is faster, but would multiply the gradient's padding by the weights.
  if (transposed && window.strides() == 1 && all_finite(filters.data, filters.size())) {
    filters = filters.flipped(), window = window.reversed(), transposed = false;
  }
  const Index width = round_up(filters.count, kLanes), taps = filters.taps;
  const Scratch<float> packed(taps * width);
  filters.pack(packed);
  if (transposed) {
    Channelwise(Images::of(out), Images::of(x), window).scatter([&](const Patch& patch) {
      spread_patch(patch, taps, packed + patch.first_channel, width);
    });
    if (bias) add_bias(Images::of(out), bias.data);
    return true;
  }
  Channelwise(Images::of(x), Images::of(out), window).gather(0, [&](const Patch& patch) {
    const Index channel = patch.first_channel;
    convolve_patch(patch, taps, packed + channel, width, bias ? bias.data + channel : nullptr);
  });
  return true;
}

void add_boxes(const FilterTask& task, const Images& images, const Boxes& boxes,
               const Window& window) {
  constexpr int kTaps = 9;
  const Index most = boxes.largest.pixels(), taps = window.taps(), width = task.width();
  const Stage inputs(window.inputs_of(boxes.largest).pixels(), width), grads(most, width);
  const Scratch<Index> offsets(2 * most + taps);
  Index *const corners = offsets, *const sources = corners + most, *const starts = sources + most;
  for (Index number = task.begin; number < task.end; ++number) {
    const Box box = boxes[number];
    const Images x = inputs.read(images, window.inputs_of(box)), grad = grads.read(task.grad, box);
    task.add_to_bias(grad);
    window.list_corners(box, x, corners);
    window.list_taps(x, starts);
    const Index pixels = list_offsets(box.count, grad.step, sources);
    Prefetch ahead[2];
    if (number + 1 < task.end) {
      const Index steps =
          width / kLanes * divide_up(taps, kTaps) * divide_up(pixels, kPixelsPerAdvance);
      ahead[0] = {images, window.inputs_of(boxes[number + 1]), steps};
      ahead[1] = {task.grad, boxes[number + 1], steps};
    }
    for (Index at = 0; at < width; at += kLanes) {
      for (Index first = 0; first < taps; first += kTaps) {
        Vec sums[kTaps] = {};
        const float* elements[kTaps];
        UNROLLED for (int each = 0; each < kTaps; ++each) {
          elements[each] = x.data + at + starts[smaller(first + each, taps - 1)];
        }
        NOT_UNROLLED for (Index pixel = 0; pixel < pixels; ++pixel) {
          if (pixel % kPixelsPerAdvance == 0) ahead[0].advance(), ahead[1].advance();
          const Vec factor = load(grad.data + at + sources[pixel]);
          Index corner = corners[pixel];
          OPAQUE(corner);
          UNROLLED for (int each = 0; each < kTaps; ++each) {
            sums[each] += factor * load(elements[each] + corner);
          }
        }
        UNROLLED for (int each = 0; each < kTaps; ++each) {
          float* const to = task.sums + (first + each) * width + at;
          if (first + each < taps) store(to, load(to) + sums[each]);
        }
      }
    }
  }
}

bool filter_gradients(Strided<const float> x, Strided<const float> grad, Strided<float> weight_grad,
                      Optional<float> bias_grad, List<Index> geometry, Index /*groups*/) {
  const Window window = Window::of(geometry);
  const Images inputs = Images::of(x), grads = Images::of(grad);
  FilterSums sums(Filters::of(weight_grad, 1), bias_grad.data, 1,
                  channels_per_patch(inputs, window));
  const Boxes boxes(grads.size, kBoxFloats / sums.filters / (window.strides() + 1),
                    window.rows_to_share());
  sums.run(inputs, grads, boxes.count, threads_for(x.count() + grad.count() * window.taps() / 4),
           [&](const FilterTask& task) {
             add_boxes(task, inputs.slice(task.first_filter, task.grad.channels), boxes, window);
           });
  return true;
}

}  // namespace

EXPORT_KERNELS(KERNEL(convolve), KERNEL(filter_gradients))
