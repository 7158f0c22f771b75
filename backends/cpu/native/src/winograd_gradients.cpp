// The gradients of 3x3 filters at stride 1, as the adjoint of Winograd's method.
//
// filter gradient = G'[sum over tiles of (B' input B) * (A gradient A')]G

#include "binding.h"
#include "filter_sums.h"
#include "winograd.h"

namespace {

struct OutputAdjoint {  // A
  static constexpr int kIn = kTile, kOut = kPatch;
  static ALWAYS_INLINE void apply(const Vec* y, Vec* m) {
    const Vec near_even = y[0] + kNear2 * y[2], near_odd = y[1] + kNear2 * y[3];
    const Vec far_even = y[0] + kFar2 * y[2], far_odd = y[1] + kFar2 * y[3];
    m[0] = y[0];
    m[1] = near_even + kNear * near_odd, m[2] = near_even - kNear * near_odd;
    m[3] = far_even + kFar * far_odd, m[4] = far_even - kFar * far_odd;
    m[5] = y[3];
  }
};

struct FilterAdjoint {  // G'
  static constexpr int kIn = kPatch, kOut = 3;
  static ALWAYS_INLINE void apply(const Vec* u, Vec* g) {
    const Vec near = (u[1] + u[2]) * kNearScale, far = (u[3] + u[4]) * kFarScale;
    g[0] = u[0] * kZeroScale + near + far;
    g[1] = (u[1] - u[2]) * (kNear * kNearScale) + (u[3] - u[4]) * (kFar * kFarScale);
    g[2] = u[5] + kNear2 * near + kFar2 * far;
  }
};

struct Product {
  Index tiles, channels, input_pitch, width;
};

template <int Vectors>
NEVER_INLINE void add_product(const Product& product, const float* input, const float* grad,
                              float* totals) {
  const Index tiles = product.tiles, pitch = product.input_pitch, width = product.width;
  for_each_tile<kTileRows>(product.channels, [&](auto rows, Index first) INLINED {
    Vec sums[rows.value][Vectors] = {};
    const float *column = input + first, *line = grad;
    NOT_UNROLLED for (Index tile = 0; tile < tiles; ++tile, column += pitch, line += width) {
      add_outer_product(sums, [&](int row) INLINED { return column[row]; }, line);
    }
    for_each_sum(sums, [&](Vec& sum, int row, int at) INLINED {
      float* const to = totals + (first + row) * width + at;
      store(to, load(to) + sum);
    });
  });
}

void add_boxes(const FilterTask& task, const Boxes& boxes, const Window& reach) {
  const Window spread = tile_window(kTile);
  const Index channels = task.x.channels, width = task.width(), panel = panel_width(width);
  const Index most = boxes.largest.pixels();
  const Stage stage(reach.inputs_of(boxes.largest).pixels(), larger(channels, width));
  // The last tile of rows may run past the channels, and past the last pixel.
  const Points inputs(most + 1, channels), grads(most, width);
  const Points totals(round_up(channels, kTileRows / 2), width);
  fill(totals[0], kPoints * totals.step, 0);
  for (Index number = task.begin; number < task.end; ++number) {
    const Box box = boxes[number];
    transform_tiles<InputTransform>(stage.read(task.x, reach.inputs_of(box)), box, inputs);
    const Images grad = stage.read(task.grad, spread.inputs_of(box));
    transform_tiles<OutputAdjoint>(grad, box, grads);
    task.add_to_bias(grad);
    const Product product = {box.pixels(), channels, inputs.pitch, width};
    for (Index point = 0; point < kPoints; ++point) {
      for (Index at = 0; at < width; at += panel) {
        with_constant<kTileVectors>(smaller(panel, width - at) / kLanes, [&](auto vectors) {
          add_product<vectors.value>(product, inputs[point], grads[point] + at, totals[point] + at);
        });
      }
    }
  }
  // Points are stored by columns, so the result comes out by rows.
  const Index size = channels * width;
  for (Index at = 0; at < size; at += kLanes) {
    transform_patch<FilterAdjoint>(totals[0] + at, kPatch * totals.step, totals.step,
                                   {task.sums + at, size});
  }
}

// Sets `redo` if the result is not finite, since a tile spreads what is not finite over all of it.
bool filter_gradients(Strided<const float> x, Strided<const float> grad, Strided<float> weight_grad,
                      Optional<float> bias_grad, List<Index> geometry, Index groups,
                      Dense<int32_t> redo) {
  const Window window = Window::of(geometry);
  const Window reach = tile_window(kPatch, window.padding[kY], window.padding[kX]);
  const Filters filters = Filters::of(weight_grad, groups);
  const Images grads = Images::of(grad);
  const Box tiles = tiles_of(grads);
  FilterSums sums(filters, bias_grad.data, 64, 64);
  const Index threads = threads_for(tiles.pixels() * filters.size() * 4 / kLanes);
  const Boxes boxes(tiles.count, 32, 2);
  *redo.data = !sums.run(Images::of(x), grads, boxes.count, threads,
                         [&](const FilterTask& task) { add_boxes(task, boxes, reach); });
  return true;
}

}  // namespace

EXPORT_KERNELS(KERNEL(filter_gradients))
