// Convolution at stride 1 for groups with too few filters to fill a vector, with pixels in the
// lanes.
//
// A box is copied, padding and all, into one flat plane for each channel, in which each tap is a
// fixed offset. Places in the margins give junk, which is dropped or multiplied by zero. Where that
// zero may have met something that is not finite, the kernels set `redo`.

#include "binding.h"
#include "filters.h"

namespace {

constexpr int kFilters = kRegisters == 32 ? 4 : 3, kVectors = kRegisters == 32 ? 5 : 3;
constexpr Index kStrip = kVectors * kLanes;

// An element of a window: its offset in the planes, and in a filter.
struct Element {
  Index input, weight;
};

// How the work is cut into boxes and bundles of groups, and the planes for one of each.
class Layout {
 public:
  const Filters filters;
  const Window window;
  const Index bundle, bundles, depth;
  const Boxes boxes;
  const Box room;
  const Index plane;
  const Scratch<Element> elements;

  NEVER_INLINE Layout(const Filters& filters, const Window& window, const Images& out)
      : filters(filters),
        window(window),
        bundle(
            even_piece(filters.groups, divide_up(kLanes, larger(filters.count, filters.channels)))),
        bundles(divide_up(filters.groups, bundle)),
        depth(filters.channels * filters.taps),
        boxes(out.size, pixels_per_box(), smaller<Index>(window.rows_to_share(), 8)),
        room(window.inputs_of(boxes.largest)),
        plane(round_up(room.pixels() + kStrip, 32) + 16),
        elements(depth) {
    const Scratch<Index> taps(filters.taps);
    window.list_taps(planes(nullptr, room, 0), taps);
    for (Index each = 0; each < depth; ++each) {
      const Index channel = each / filters.taps, tap = each % filters.taps;
      elements[each] = {channel * plane + taps[tap],
                        channel * filters.channel_step + tap * filters.tap_step};
    }
  }

  Index tasks() const { return boxes.count * bundles; }
  Index work() const {
    return tasks() * bundle * plane * (filters.count * depth / kLanes + filters.channels);
  }

  NEVER_INLINE Images planes(float* data, const Box& box, Index channels) const {
    Images images = Images::packed(data, room.count, channels, 1);
    images.channel_step = plane;
    return images.crop(box, box);
  }

  // The flat places that cover a box.
  Index length(const Box& box) const {
    const Images images = planes(nullptr, box, 0);
    Index length = 1;
    for (int axis = 0; axis < kAxes; ++axis) length += (box.count[axis] - 1) * images.step[axis];
    return length;
  }

  NEVER_INLINE void stage(const Images& images, const Box& box, float* to) const {
    fill(to, images.channels * plane, 0);
    const Box inside = images.clip(box);
    copy_images(images.crop(inside), planes(to, box, images.channels).crop(inside, box));
  }

 private:
  Index pixels_per_box() const {
    const Index pixels = kBoxFloats / 2 / (bundle * (filters.count + filters.channels));
    return clamped<Index>(pixels, 512, 4096);
  }
};

template <int Count>
NEVER_INLINE void multiply(const Layout& layout, const float* x, const float* weights,
                           const float* bias, Index length, float* out) {
  const Index plane = layout.plane, step = layout.filters.filter_step;
  const Element *const elements = layout.elements, *const end = elements + layout.depth;
  for (Index place = 0; place < length; place += kStrip) {
    Vec sums[Count][kVectors];
    for_each_sum(sums,
                 [&](Vec& sum, int row, int) INLINED { sum = constant(bias ? bias[row] : 0); });
    NOT_UNROLLED for (const Element* each = elements; each < end; ++each) {
      add_outer_product(
          sums, [&](int row) INLINED { return weights[row * step + each->weight]; },
          x + place + each->input);
    }
    for_each_sum(sums, [&](Vec& sum, int row, int at)
                           INLINED { store(out + row * plane + place + at, sum); });
  }
}

bool convolve(Strided<const float> x, Strided<const float> weight, Optional<const float> bias,
              Strided<float> out, List<Index> geometry, Index groups, bool transposed,
              Dense<int32_t> redo) {
  Filters filters = Filters::of(weight, groups);
  Window window = Window::of(geometry);
  *redo.data = transposed && !all_finite(filters.data, filters.size());
  if (*redo.data) return true;
  if (transposed) filters = filters.transposed().flipped(), window = window.reversed();
  const Images inputs = Images::of(x), outputs = Images::of(out);
  const Layout layout(filters, window, outputs);
  const Index channels = filters.channels, count = filters.count, plane = layout.plane;
  parallel_for(
      layout.tasks(), divide_up(layout.work(), layout.tasks()), [&](Index begin, Index end) {
        const Scratch<float> staged(layout.bundle * channels * plane),
            flat(layout.bundle * count * plane);
        for (Index task = begin; task < end; ++task) {
          const Box box = layout.boxes[task / layout.bundles];
          const Index first = task % layout.bundles * layout.bundle, length = layout.length(box);
          layout.stage(inputs.slice(first * channels, layout.bundle * channels),
                       window.inputs_of(box), staged);
          const Images target = outputs.slice(first * count, layout.bundle * count).crop(box);
          for (Index done = 0, rows; done < target.channels; done += rows) {
            const Index group = done / count, filter = done % count;
            rows = even_piece(count - filter, kFilters);
            with_constant<kFilters>(rows, [&](auto known) {
              multiply<known.value>(layout, staged + group * channels * plane,
                                    filters.block(first + group, filter, rows, 0, channels).data,
                                    bias ? bias.data + first * count + done : nullptr, length,
                                    flat + done * plane);
            });
          }
          copy_images(layout.planes(flat, box, target.channels), target);
        }
      });
  return true;
}

// `totals` has a row for each filter: the elements of its window, and then its bias.
template <int Count>
NEVER_INLINE void add_products(const Layout& layout, const float* x, const float* grad,
                               Index length, double* totals) {
  const Index plane = layout.plane, depth = layout.depth;
  for (Index first = 0; first < depth; first += kVectors) {
    Vec sums[Count][kVectors] = {};
    const float* lines[kVectors];
    UNROLLED for (int each = 0; each < kVectors; ++each) {
      lines[each] = x + layout.elements[smaller(first + each, depth - 1)].input;
    }
    NOT_UNROLLED for (Index place = 0; place < length; place += kLanes) {
      for_each_sum(sums, [&](Vec& sum, int row, int at) INLINED {
        sum += load(grad + row * plane + place) * load(lines[at / kLanes] + place);
      });
    }
    Vec lanes[Count * kVectors];
    for_each_sum(
        sums, [&](Vec& sum, int row, int at) INLINED { lanes[at / kLanes * Count + row] = sum; });
    NOT_UNROLLED for (Index each = 0; each < smaller<Index>(kVectors, depth - first) * Count;
                      ++each) {
      totals[each % Count * (depth + 1) + first + each / Count] += sum_lanes(lanes[each])[0];
    }
  }
}

bool filter_gradients(Strided<const float> x, Strided<const float> grad, Strided<float> weight_grad,
                      Optional<float> bias_grad, List<Index> geometry, Index groups,
                      Dense<int32_t> redo) {
  const Filters filters = Filters::of(weight_grad, groups);
  const Images inputs = Images::of(x), grads = Images::of(grad);
  const Layout layout(filters, Window::of(geometry), grads);
  const Index channels = filters.channels, count = filters.count, plane = layout.plane;
  const Index pitch = layout.depth + 1, size = groups * count * pitch;
  const Index parts = smaller(threads_for(layout.work()), layout.tasks());
  const Scratch<double> totals(parts * size);
  run_parts(parts, layout.tasks(), [&](Index part, Index begin, Index end) {
    const Scratch<float> staged(layout.bundle * channels * plane),
        flat(layout.bundle * count * plane);
    const Scratch<double> own(size);
    __builtin_memset(own, 0, size * sizeof(double));
    for (Index task = begin; task < end; ++task) {
      const Box box = layout.boxes[task / layout.bundles];
      const Index first = task % layout.bundles * layout.bundle, length = layout.length(box);
      const Images source = grads.slice(first * count, layout.bundle * count);
      layout.stage(inputs.slice(first * channels, layout.bundle * channels),
                   layout.window.inputs_of(box), staged);
      layout.stage(source, box, flat);
      double* const sums = own + first * count * pitch;
      for (Index done = 0, rows; done < source.channels; done += rows) {
        rows = even_piece(count - done % count, kFilters);
        with_constant<kFilters>(rows, [&](auto known) {
          add_products<known.value>(layout, staged + done / count * channels * plane,
                                    flat + done * plane, length, sums + done * pitch);
        });
      }
      for (Index filter = 0; bias_grad && filter < source.channels; ++filter) {
        Vec sum = {};
        for (Index place = 0; place < length; place += kLanes)
          sum += load(flat + filter * plane + place);
        sums[filter * pitch + layout.depth] += sum_lanes(sum)[0];
      }
    }
    __builtin_memcpy(totals + part * size, own, size * sizeof(double));
  });
  for (Index at = size; at < parts * size; ++at) totals[at % size] += totals[at];
  for (Index filter = 0; filter < groups * count; ++filter) {
    const double* const sums = totals + filter * pitch;
    for (Index each = 0; each < layout.depth; ++each) {
      filters.data[filter * filters.filter_step + layout.elements[each].weight] = sums[each];
    }
    if (bias_grad) bias_grad.data[filter] = sums[layout.depth];
  }
  *redo.data = !all_finite(filters.data, filters.size());
  return true;
}

}  // namespace

EXPORT_KERNELS(KERNEL(convolve), KERNEL(filter_gradients))
