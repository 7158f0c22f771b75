// The gradients of a convolution's filters and bias, directly.
//
// A register tile holds a few elements of the window by a panel of filters, and sums over pixels.

#include "binding.h"
#include "filter_sums.h"

namespace {

constexpr Index kPixelsPerAdvance = 64;

struct Product {
  const float* input;
  const Index *elements, *corners, *sources;  // Within a window, of windows, and of gradients.
  Index depth, pixels, width;
};

template <int Vectors>
NEVER_INLINE void add_product(const Product& product, const float* grad, float* totals,
                              Prefetch (&ahead)[2]) {
  const Index *const corners = product.corners, *const sources = product.sources;
  const Index pixels = product.pixels, depth = product.depth, width = product.width;
  for_each_tile(depth, [&](auto rows, Index first) INLINED {
    Vec sums[rows.value][Vectors] = {};
    const float* elements[rows.value];
    UNROLLED for (int row = 0; row < rows.value; ++row) {
      elements[row] = product.input + product.elements[smaller(first + row, depth - 1)];
    }
    for (Index pixel = 0; pixel < pixels;) {
      ahead[0].advance(), ahead[1].advance();
      const Index stop = smaller(pixel + kPixelsPerAdvance, pixels);
      NOT_UNROLLED for (; pixel < stop; ++pixel) {
        Index corner = corners[pixel];
        OPAQUE(corner);
        add_outer_product(
            sums, [&](int row) INLINED { return elements[row][corner]; }, grad + sources[pixel]);
      }
    }
    for_each_sum(sums, [&](Vec& sum, int row, int at) INLINED {
      float* const to = totals + (first + row) * width + at;
      if (first + row < depth) store(to, load(to) + sum);
    });
  });
}

// Pixels whose channels are only part of a long row would crowd into a few sets of the cache.
bool is_sparse(const Images& images) {
  return images.step[kX] > larger<Index>(images.channels, 128);
}

void add_boxes(const FilterTask& task, const Boxes& boxes, const Window& window) {
  const Index most = boxes.largest.pixels(), channels = task.x.channels, taps = window.taps();
  const Stage inputs(window.inputs_of(boxes.largest).pixels(), channels);
  const Stage grads(most, task.grad.channels);
  const Scratch<Index> offsets(2 * most + taps + taps * channels);
  Index *const corners = offsets, *const sources = corners + most;
  Index *const starts = sources + most, *const elements = starts + taps;
  const Index width = task.width(), panel = panel_width(width);
  for (Index number = task.begin; number < task.end; ++number) {
    const Box box = boxes[number], read = window.inputs_of(box);
    const Images x = is_sparse(task.x) && window.taps() >= window.strides()
                         ? inputs.copy(task.x, read)
                         : inputs.read_scalars(task.x, read);
    const Images grad =
        is_sparse(task.grad) ? grads.copy(task.grad, box) : grads.read(task.grad, box);
    task.add_to_bias(grad);
    window.list_corners(box, x, corners);
    window.list_taps(x, starts);
    list_offsets(box.count, grad.step, sources);
    for (Index tap = 0; tap < taps; ++tap) {
      for (Index channel = 0; channel < channels; ++channel) {
        elements[tap * channels + channel] = starts[tap] + channel;
      }
    }
    const Product product = {x.data,          elements,     corners, sources,
                             taps * channels, box.pixels(), width};
    Prefetch ahead[2];
    if (number + 1 < task.end) {
      const Index steps = divide_up(width, panel) * divide_up(product.depth, kTileRows) *
                          divide_up(box.pixels(), kPixelsPerAdvance);
      ahead[0] = {task.x, window.inputs_of(boxes[number + 1]), steps};
      ahead[1] = {task.grad, boxes[number + 1], steps};
    }
    for (Index at = 0; at < width; at += panel) {
      with_constant<kTileVectors>(smaller(panel, width - at) / kLanes, [&](auto vectors) {
        add_product<vectors.value>(product, grad.data + at, task.sums + at, ahead);
      });
    }
  }
}

bool filter_gradients(Strided<const float> x, Strided<const float> grad, Strided<float> weight_grad,
                      Optional<float> bias_grad, List<Index> geometry, Index groups, Redo redo) {
  constexpr Index kMostFilters = 256, kMostElements = 512;
  if (!is_needed(redo)) return true;
  const Window window = Window::of(geometry);
  const Filters filters = Filters::of(weight_grad, groups);
  const Images grads = Images::of(grad);
  FilterSums sums(filters, bias_grad.data,
                  round_up(divide_up(kMostElements, larger<Index>(filters.taps, 4)), kLanes),
                  kMostFilters);
  const Index threads = threads_for(grads.pixels() * divide_up(filters.count, kLanes) * groups *
                                    (filters.taps * filters.channels + 4));
  const Index floats = smaller(sums.channels, filters.channels) * window.strides() + sums.filters;
  const Index pixels =
      smaller(kBoxFloats / floats, divide_up(grads.pixels() * sums.blocks(), threads));
  const Boxes boxes(grads.size, clamped<Index>(pixels, 128, 1024), window.rows_to_share());
  sums.run(Images::of(x), grads, boxes.count, threads,
           [&](const FilterTask& task) { add_boxes(task, boxes, window); });
  return true;
}

}  // namespace

EXPORT_KERNELS(KERNEL(filter_gradients))
