// The gradients of filters at stride 1, as the adjoint of Winograd's method.
//
// filter gradient = G'[sum over tiles of (B' input B) * (A gradient A')]G

#include "binding.h"
#include "filter_sums.h"
#include "winograd.h"

namespace {

struct Product {
  Index tiles, channels, input_pitch, width;
};

template <int Vectors>
NEVER_INLINE void add_product(const Product& product, const float* input, const float* grad,
                              float* totals) {
  const Index tiles = product.tiles, pitch = product.input_pitch, width = product.width;
  for_each_tile(product.channels, [&](auto rows, Index first) INLINED {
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
  const Points inputs(most, channels), grads(most, width);
  const Points totals(round_up(channels, kShortRows), width);
  fill(totals[0], kPoints * totals.step, 0);
  for (Index number = task.begin; number < task.end; ++number) {
    const Box box = boxes[number];
    transform_tiles<InputTransform>(Region::read(task.x, reach.inputs_of(box), stage), box, inputs);
    const Box written = spread.inputs_of(box);
    const Region grad = Region::read(task.grad, written, stage);
    transform_tiles<GradientTransform>(grad, box, grads);
    task.add_to_bias(task.grad.has_whole_vectors() ? task.grad.crop(task.grad.clip(written))
                                                   : grad.images);
    const Product product = {box.pixels(), channels, inputs.pitch, width};
    Prefetch next_x, next_grad;
    if (number + 1 < task.end) {
      next_x = {task.x, reach.inputs_of(boxes[number + 1]), kPoints};
      next_grad = {task.grad, spread.inputs_of(boxes[number + 1]), kPoints};
    }
    for (Index point = 0; point < kPoints; ++point) {
      next_x.advance(), next_grad.advance();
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
    transform_patch<Adjoint<FilterTransform>>(totals[0] + at, kPatch * totals.step, totals.step,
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
  FilterSums sums(filters, bias_grad.data, 128, 64);
  const Index threads =
      threads_for(tiles.pixels() * kPoints * filters.size() / filters.taps / kLanes);
  const Boxes boxes(tiles.count, tiles_per_box(larger(sums.channels, sums.filters)), 2);
  *redo.data = !sums.run(Images::of(x), grads, boxes.count, threads,
                         [&](const FilterTask& task) { add_boxes(task, boxes, reach); });
  return true;
}

}  // namespace

EXPORT_KERNELS(KERNEL(filter_gradients))
