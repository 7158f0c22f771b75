// Convolution by 3x3 filters at stride 1, and its transpose, by Winograd's method.
//
// A box of tiles is transformed, multiplied and transformed back while it is in cache.

#include "winograd.h"

#include "binding.h"

namespace {

struct FilterTransform {  // G
  static constexpr int kIn = 3, kOut = kPatch;
  static ALWAYS_INLINE void apply(const Vec* g, Vec* u) {
    const Vec near = (g[0] + kNear2 * g[2]) * kNearScale, far = (g[0] + kFar2 * g[2]) * kFarScale;
    u[0] = g[0] * kZeroScale;
    u[1] = near + kNear * kNearScale * g[1], u[2] = near - kNear * kNearScale * g[1];
    u[3] = far + kFar * kFarScale * g[1], u[4] = far - kFar * kFarScale * g[1];
    u[5] = g[2];
  }
};

struct OutputTransform {  // A'
  static constexpr int kIn = kPatch, kOut = kTile;
  static ALWAYS_INLINE void apply(const Vec* m, Vec* y) {
    const Vec near_even = m[1] + m[2], near_odd = m[1] - m[2];
    const Vec far_even = m[3] + m[4], far_odd = m[3] - m[4];
    y[0] = m[0] + near_even + far_even;
    y[1] = kNear * near_odd + kFar * far_odd;
    y[2] = kNear2 * near_even + kFar2 * far_even;
    y[3] = m[5] + kNear2 * kNear * near_odd + kFar2 * kFar * far_odd;
  }
};

// Writes a tile, and returns zeros unless some of it is not finite.
NEVER_INLINE Vec finish_tile(Cursor from, Vec bias, float* corner, Index row_step,
                             Index column_step) {
  // Points come by columns, so the transform's rows are the image's columns.
  Cursor rows = {corner, row_step}, columns = {nullptr, column_step};
  Vec sums[kTile] = {};
  transform<OutputTransform>([&](int, int) INLINED { return load(from.next()); },
                             [&](int x, int, Vec value) INLINED {
                               if (x == 0) columns.at = rows.next();
                               sums[x] += value;
                               store(columns.next(), value + bias);
                             });
  return (sums[0] + sums[1] + (sums[2] + sums[3])) * 0.0f;
}

template <int Vectors>
NEVER_INLINE void multiply(const float* input, Index tiles, Index pitch, Index channels,
                           const float* panel, float* out) {
  for_each_tile<kTileRows>(tiles, [&](auto rows, Index first) INLINED {
    Vec sums[rows.value][Vectors] = {};
    const float* lines[rows.value];
    UNROLLED for (int row = 0; row < rows.value; ++row) lines[row] = input + (first + row) * pitch;
    const float* weights = panel;
    Index at = 0;
    NOT_UNROLLED do {
      OPAQUE(at);
      add_outer_product(sums, [&](int row) INLINED { return lines[row][at]; }, weights);
      weights += Vectors * kLanes;
    }
    while (++at != channels);
    for_each_sum(sums, [&](Vec& sum, int row, int at)
                           INLINED { store(out + (first + row) * pitch + at, sum); });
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
    const Boxes boxes(tiles.count, tiles_per_box(), 2);
    const Index others = boxes.count * groups;
    const bool is_even = others >= 4 * threads || others % threads == 0;
    const Index shares = is_even ? 1 : smaller(threads, panels_), tasks = others * shares;
    parallel_for(tasks, divide_up(work, tasks),
                 [&](Index begin, Index end) { run_range(boxes, shares, begin, end); });
    return finite_;
  }

 private:
  Index tiles_per_box() const { return 32; }

  NEVER_INLINE void transform_filters(Index group, Index panel, Index channel) const {
    const Filters block = filters_.block(group, panel * width_, width_, channel, kLanes);
    const Index width = round_up(block.count, kLanes), size = block.channels * width;
    alignas(Vec) float packed[9 * kLanes * kTileVectors * kLanes];
    block.pack(packed);
    float* const to = weights_[group * kPoints] + panel * panel_size_ + channel * width;
    const Index step = flips_ ? -size : size;
    for (Index at = 0; at < size; at += kLanes) {
      transform_patch<FilterTransform>(packed + at + (flips_ ? 8 * size : 0), 3 * step, step,
                                       {to + at, weights_.step});
    }
  }

  NEVER_INLINE void run_range(const Boxes& boxes, Index shares, Index begin, Index end) {
    const Window spread = tile_window(kTile);
    const Index most_filters = divide_up(panels_, shares) * width_, channels = filters_.channels;
    const Stage inputs(reach_.inputs_of(boxes.largest).pixels(), channels);
    const Stage outputs(spread.inputs_of(boxes.largest).pixels(), most_filters);
    // A point's products overwrite the inputs of the point before it, which are still in cache.
    const Index most_tiles = round_up(boxes.largest.pixels(), kTileRows / 2);
    const Points points(most_tiles, larger(channels, most_filters), kPoints + 1);
    if (most_tiles > boxes.largest.pixels()) fill(points[0], (kPoints + 1) * points.step, 0);
    Vec poison = {};
    for (Index task = begin; task < end; ++task) {
      const Index share = task % shares, group = task / shares % filters_.groups;
      const Index first_panel = panels_ * share / shares;
      const Index end_panel = panels_ * (share + 1) / shares;
      const Box box = boxes[task / shares / filters_.groups];
      const Images x = x_.slice(group * channels, channels);
      transform_tiles<InputTransform>(inputs.read(x, reach_.inputs_of(box)), box, points, 1);

      const Images out = out_.slice(group * filters_.count, filters_.count)
                             .slice(first_panel * width_, (end_panel - first_panel) * width_);
      for (Index point = 0; point < kPoints; ++point) {
        const float* panel = weights_[group * kPoints + point] + first_panel * panel_size_;
        for (Index at = 0; at < out.channels; at += width_, panel += panel_size_) {
          const Index vectors = divide_up(smaller(width_, out.channels - at), kLanes);
          with_constant<kTileVectors>(vectors, [&](auto count) {
            multiply<count.value>(points[point + 1], box.pixels(), points.pitch, channels, panel,
                                  points[point] + at);
          });
        }
      }

      const Box written = spread.inputs_of(box);
      const Images canvas = outputs.canvas(out, written);
      const float* const bias =
          bias_ ? bias_ + group * filters_.count + first_panel * width_ : nullptr;
      for_each_patch(canvas, box, points.pitch, [&](float* corner, Index place, Index at) INLINED {
        const Vec addend = bias ? load(bias + at, lanes_of(out.channels - at)) : Vec{};
        poison += finish_tile({points[0] + place, points.step}, addend, corner, canvas.step[kY],
                              canvas.step[kX]);
      });
      outputs.deliver(canvas, out, written);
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
  const Window window = Window::of(geometry);
  const Index top = window.padding[kY], left = window.padding[kX];
  const Window reach =
      transposed ? tile_window(kPatch, 2 - top, 2 - left) : tile_window(kPatch, top, left);
  *redo.data = !Convolution(Images::of(x), transposed ? filters.transposed() : filters, bias.data,
                            Images::of(out), reach, transposed)
                    .run();
  return true;
}

}  // namespace

EXPORT_KERNELS(KERNEL(convolve))
