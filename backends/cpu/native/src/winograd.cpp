// Convolution at stride 1, and its transpose, by Winograd's method.
//
// A box of tiles is transformed, multiplied and transformed back while it is in cache.

#include "winograd.h"

#include "binding.h"

namespace {

// Writes a tile, and returns zeros unless some of it is not finite.
NEVER_INLINE Vec finish_tile(Cursor from, Vec bias, float* corner, Index row_step,
                             Index column_step, Inside inside) {
  // Points come by columns, so the transform's rows are the image's columns.
  Cursor rows = {corner, row_step}, columns = {nullptr, column_step};
  Vec sums[2] = {};
  alignas(Vec) float unwanted[kLanes];
  transform<Adjoint<GradientTransform>>([&](int, int) INLINED { return load(from.next()); },
                                        [&](int x, int y, Vec value) INLINED {
                                          if (x == 0) columns.at = rows.next();
                                          sums[x % 2] += value;
                                          float* to = columns.next();
                                          to = inside.has(y, x) ? to : unwanted;
                                          OPAQUE(to);
                                          store(to, value + bias);
                                        });
  return (sums[0] + sums[1]) * 0.0f;
}

template <int Vectors>
NEVER_INLINE void multiply(float* input, Index tiles, Index pitch, Index channels,
                           const float* panel, float* out) {
  Cursor from = {input, pitch}, to = {out, pitch};
  for_each_tile(tiles, [&](auto rows, Index) INLINED {
    Vec sums[rows.value][Vectors] = {};
    const float* lines[rows.value];
    UNROLLED for (int row = 0; row < rows.value; ++row) { lines[row] = from.next(); }
    const float* weights = panel;
    Index at = 0;
    NOT_UNROLLED do {
      OPAQUE(at);
      add_outer_product(sums, [&](int row) INLINED { return lines[row][at]; }, weights);
      weights += Vectors * kLanes;
    }
    while (++at != channels);
    float* line;
    for_each_sum(sums, [&](Vec& sum, int, int at) INLINED {
      if (at == 0) line = to.next();
      store(line + at, sum);
    });
  });
}

class Convolution {
 public:
  Convolution(const Images& x, const Filters& filters, const float* bias, const Images& out,
              const Window& reach, bool flips)
      : x_(x),
        out_(out),
        filters_(filters),
        bias_(bias),
        reach_(reach),
        flips_(flips),
        width_(panel_width(filters.count)),
        panels_(divide_up(filters.count, width_)),
        panel_size_(filters.channels * width_),
        weights_(panels_, panel_size_, filters.groups * kPoints) {}

  // Returns whether the result is finite.
  bool run() {
    const Index chunks = divide_up(filters_.channels, kLanes), groups = filters_.groups;
    parallel_for(groups * panels_ * chunks, kPoints * kLanes * width_ / 2,
                 [&](Index begin, Index end) {
                   for (Index each = begin; each < end; ++each) {
                     transform_filters(each / chunks / panels_, each / chunks % panels_,
                                       each % chunks * kLanes);
                   }
                 });
    const Box tiles = tiles_of(out_);
    const Index work = tiles.pixels() * groups * kPoints * panels_ * panel_size_ / kLanes;
    const Index threads = threads_for(work);
    const Boxes boxes(tiles.count, tiles_per_box(larger(filters_.channels, filters_.count)), 2);
    const Index others = boxes.count * groups;
    const bool is_even = others >= 4 * threads || others % threads == 0;
    const Index shares = is_even ? 1 : smaller(threads, panels_), tasks = others * shares;
    share_tasks(tasks, threads, [&](Claims claims) { run_boxes(boxes, shares, claims); });
    return finite_;
  }

 private:
  NEVER_INLINE void transform_filters(Index group, Index panel, Index channel) const {
    const Filters block = filters_.block(group, panel * width_, width_, channel, kLanes);
    const Index width = round_up(block.count, kLanes), size = block.channels * width;
    alignas(Vec) float packed[kSize * kSize * kLanes * kTileVectors * kLanes];
    block.pack(packed);
    float* const to = weights_[group * kPoints] + panel * panel_size_ + channel * width;
    const Index step = flips_ ? -size : size;
    for (Index at = 0; at < size; at += kLanes) {
      transform_patch<FilterTransform>(packed + at + (flips_ ? (kSize * kSize - 1) * size : 0),
                                       kSize * step, step, {to + at, weights_.step});
    }
  }

  NEVER_INLINE void run_boxes(const Boxes& boxes, Index shares, Claims claims) {
    const Window spread = tile_window(kTile);
    const Index most_filters = divide_up(panels_, shares) * width_, channels = filters_.channels;
    const Stage inputs(reach_.inputs_of(boxes.largest).pixels(), channels);
    const Stage outputs(spread.inputs_of(boxes.largest).pixels(), most_filters);
    // A point's products overwrite the inputs of the point before it, which are still in cache.
    const Index most_tiles = round_up(boxes.largest.pixels(), kShortRows);
    const Points points(most_tiles, larger(channels, most_filters), kPoints + 1);
    if (most_tiles > boxes.largest.pixels()) fill(points[0], (kPoints + 1) * points.step, 0);
    Vec poison = {};
    for (Index task; claims.take(task);) {
      const Index share = task % shares, group = task / shares % filters_.groups;
      const Index first_panel = panels_ * share / shares;
      const Index end_panel = panels_ * (share + 1) / shares;
      const Index number = task / shares / filters_.groups;
      const Box box = boxes[number];
      const Images x = x_.slice(group * channels, channels);
      transform_tiles<InputTransform>(Region::read(x, reach_.inputs_of(box), inputs), box, points,
                                      1);

      const Images out = out_.slice(group * filters_.count, filters_.count)
                             .slice(first_panel * width_, (end_panel - first_panel) * width_);
      const Box written = spread.inputs_of(box);
      Prefetch results(out, written, kPoints), next;
      if (number + 1 < boxes.count) next = {x, reach_.inputs_of(boxes[number + 1]), kPoints};
      for (Index point = 0; point < kPoints; ++point) {
        results.advance(), next.advance();
        const float* panel = weights_[group * kPoints + point] + first_panel * panel_size_;
        for (Index at = 0; at < out.channels; at += width_, panel += panel_size_) {
          const Index vectors = divide_up(smaller(width_, out.channels - at), kLanes);
          with_constant<kTileVectors>(vectors, [&](auto count) {
            multiply<count.value>(points[point + 1], box.pixels(), points.pitch, channels, panel,
                                  points[point] + at);
          });
        }
      }

      const Region canvas = out.has_whole_vectors()
                                ? Region{out, written}
                                : Region::of_all(outputs.blank(written, out.channels));
      const float* const bias =
          bias_ ? bias_ + group * filters_.count + first_panel * width_ : nullptr;
      canvas.for_each_patch(
          box, points.pitch, [&](float* corner, Inside inside, Index place, Index at) INLINED {
            const Vec addend = bias ? load(bias + at, lanes_of(out.channels - at)) : Vec{};
            poison += finish_tile({points[0] + place, points.step}, addend, corner,
                                  canvas.images.step[kY], canvas.images.step[kX], inside);
          });
      outputs.deliver(canvas.images, out, written);
    }
    if (sum_lanes(poison)[0] != 0) __atomic_store_n(&finite_, false, __ATOMIC_RELAXED);
  }

  const Images x_, out_;
  const Filters filters_;
  const float* const bias_;
  const Window reach_;
  const bool flips_;
  const Index width_, panels_, panel_size_;
  const Points weights_;
  bool finite_ = true;
};

// Sets `redo` if the result is not finite, since a tile spreads what is not finite over all of it.
bool convolve(Strided<const float> x, Strided<const float> weight, Optional<const float> bias,
              Strided<float> out, List<Index> geometry, Index groups, bool transposed,
              Dense<int32_t> redo) {
  const Filters filters = Filters::of(weight, groups);
  const Window window = transposed ? Window::of(geometry).reversed() : Window::of(geometry);
  const Window reach = tile_window(kPatch, window.padding[kY], window.padding[kX]);
  *redo.data = !Convolution(Images::of(x), transposed ? filters.transposed() : filters, bias.data,
                            Images::of(out), reach, transposed)
                    .run();
  return true;
}

}  // namespace

EXPORT_KERNELS(KERNEL(convolve))
