// Direct convolution, and its transpose, which is the input's gradient.
//
// A register tile holds a few pixels by a panel of filters. Each pixel is an offset from a list, so
// tiles are full at any width, stride and dilation.

#include "binding.h"
#include "filters.h"

namespace {

// Both directions as one: output q * period + phase reads input q * stride + shift, for each tap of
// that phase. Convolution has one phase; its transpose has a stride of one.
class Walk {
 public:
  struct Tap {
    Index number, phase, shift[kAxes];
  };

  Window reach;        // From a box of q to its inputs.
  Window spread = {};  // From a box of q to its outputs, with a tap for each phase.
  Scratch<Tap> taps;   // In order of phase.

  NEVER_INLINE Walk(const Window& window, bool transposed) : reach(window), taps(window.taps()) {
    NOT_UNROLLED for (int axis = 0; axis < kAxes; ++axis) {
      const Index period = transposed ? window.stride[axis] : 1, padding = window.padding[axis];
      spread.size[axis] = spread.stride[axis] = period;
      spread.dilation[axis] = 1;
      if (!transposed) continue;
      reach.padding[axis] = divide_down(window.span(axis) - 1 - padding, period);
      reach.size[axis] = reach.padding[axis] - divide_down(-padding, period) + 1;
      reach.stride[axis] = reach.dilation[axis] = 1;
    }
    for (Index number = 0; number < window.taps(); ++number) {
      Tap tap = {number};
      Index rest = number, phases = 1;
      NOT_UNROLLED for (int axis = kX; axis > kImage; rest /= window.size[axis--]) {
        tap.shift[axis] = rest % window.size[axis] * window.dilation[axis];
        if (!transposed) continue;
        const Index place = tap.shift[axis] - window.padding[axis], period = window.stride[axis];
        tap.shift[axis] = reach.padding[axis] - divide_down(place, period);
        tap.phase += (place - divide_down(place, period) * period) * phases;
        phases *= period;
      }
      Index place = number;
      for (; place && taps[place - 1].phase > tap.phase; --place) taps[place] = taps[place - 1];
      taps[place] = tap;
    }
  }
};

// Neighbouring floats of a window, and the row of a panel where their weights begin.
struct Run {
  Index input, row, length;
};

struct Product {
  const float* input;
  const Index *corners, *targets;
  Index pixels;
  const Run *runs, *runs_end;
};

// A panel is a row of biases and then the packed filters.
template <int Vectors>
NEVER_INLINE void multiply(const Product& product, const float* panel, float* out,
                           Prefetch& ahead) {
  constexpr Index kWidth = Vectors * kLanes;
  const Index last = product.pixels - 1;
  for_each_tile(product.pixels, [&](auto rows, Index first) INLINED {
    ahead.advance();
    Vec sums[rows.value][Vectors];
    for_each_sum(sums, [&](Vec& sum, int, int at) INLINED { sum = load(panel + at); });
    const float* windows[rows.value];
    UNROLLED for (int row = 0; row < rows.value; ++row) {
      windows[row] = product.input + product.corners[smaller(first + row, last)];
    }
    for (const Run* run = product.runs; run < product.runs_end; ++run) {
      const float* weights = panel + run->row * kWidth;
      Index at = run->input;
      const Index end = at + run->length;
      NOT_UNROLLED do {
        OPAQUE(at);
        add_outer_product(sums, [&](int row) INLINED { return windows[row][at]; }, weights);
        weights += kWidth;
      }
      while (++at != end);
    }
    for_each_sum(sums, [&](Vec& sum, int row, int at) INLINED {
      store(out + product.targets[smaller(first + row, last)] + at, sum);
    });
  });
}

class Convolution {
 public:
  Convolution(const Images& x, const Filters& filters, const float* bias, const Images& out,
              const Window& window, bool transposed)
      : x_(x),
        out_(out),
        filters_(filters),
        bias_(bias),
        walk_(window, transposed),
        transposed_(transposed),
        width_(panel_width(filters.count)),
        panels_(divide_up(filters.count, width_)),
        panel_size_((1 + filters.taps * filters.channels) * width_) {}

  void run() const {
    Index size[kAxes], pixels = 1;
    NOT_UNROLLED for (int axis = 0; axis < kAxes; ++axis) {
      pixels *= size[axis] = divide_up(out_.size[axis], walk_.spread.stride[axis]);
    }
    const Index groups = filters_.groups;
    const Index work = pixels * groups * panels_ * panel_size_ / kLanes + filters_.size();
    const Index threads = threads_for(work);
    const Boxes boxes(size, pixels_per_box(pixels, threads), walk_.reach.rows_to_share());
    // Filters that meet only one box are packed as they are needed, and never leave the cache.
    const bool packs_ahead = boxes.count > 1;
    const Scratch<float> packed(packs_ahead ? groups * panels_ * panel_size_ : 1);
    if (packs_ahead) {
      parallel_for(groups * panels_, 2 * panel_size_, [&](Index begin, Index end) {
        for (Index each = begin; each < end; ++each) {
          pack(each / panels_, each % panels_, packed + each * panel_size_);
        }
      });
    }
    const Index others = boxes.count * groups;
    const bool is_even = others >= 4 * threads || others % threads == 0;
    const Index shares = is_even ? 1 : smaller(threads, panels_), tasks = others * shares;
    share_tasks(tasks, threads, [&](Claims claims) {
      run_boxes(boxes, shares, packs_ahead ? &*packed : nullptr, claims);
    });
  }

 private:
  // Fewer would not repay fetching the filters.
  static constexpr Index kFewestPixels = 256;

  Index pixels_per_box(Index pixels, Index threads) const {
    // Padding times a weight that is not finite is NaN, but has no part in a gradient. Boxes of
    // one pixel leave it out.
    if (transposed_ && !all_finite(filters_.data, filters_.size())) return 1;
    const Index floats = filters_.channels * walk_.reach.strides() +
                         round_up(filters_.count, kLanes) * walk_.spread.taps();
    const Index fewest = smaller(kFewestPixels, divide_up(panels_ * panel_size_, floats));
    return larger(smaller(kBoxFloats / floats, divide_up(pixels, threads)),
                  larger<Index>(fewest, kTileRows));
  }

  NEVER_INLINE void pack(Index group, Index panel, float* to) const {
    const Filters block = filters_.block(group, panel * width_, width_, 0, filters_.channels);
    const float* const bias = bias_ ? bias_ + group * filters_.count + panel * width_ : nullptr;
    for_each_vector(block.count, [&](Index at, int lanes) INLINED {
      store(to + at, bias ? load(bias + at, lanes) : Vec{});
    });
    block.pack(to + round_up(block.count, kLanes));
  }

  // Lists the runs of the taps of one phase, and returns their end.
  NEVER_INLINE Run* list_runs(Index phase, const Box& box, const Images& input, Index& next_tap,
                              Run* runs) const {
    Run* end = runs;
    for (; next_tap < filters_.taps && walk_.taps[next_tap].phase == phase; ++next_tap) {
      const Walk::Tap& tap = walk_.taps[next_tap];
      Run run = {0, 1 + tap.number * filters_.channels, filters_.channels};
      bool misses = false;
      for (int axis = kZ; axis < kAxes; ++axis) {
        run.input += tap.shift[axis] * input.step[axis];
        const Index first = box.start[axis] + tap.shift[axis] - walk_.reach.padding[axis];
        misses |= first >= x_.size[axis] || first + box.count[axis] <= 0;
      }
      if (transposed_ && misses) continue;
      if (end > runs && end[-1].input + end[-1].length == run.input &&
          end[-1].row + end[-1].length == run.row) {
        end[-1].length += run.length;
      } else {
        *end++ = run;
      }
    }
    return end;
  }

  NEVER_INLINE void run_boxes(const Boxes& boxes, Index shares, const float* packed,
                              Claims claims) const {
    const Index most = boxes.largest.pixels(), phases = walk_.spread.taps();
    const Stage inputs(walk_.reach.inputs_of(boxes.largest).pixels(), filters_.channels);
    const Stage outputs(most * phases, divide_up(panels_, shares) * width_);
    const Scratch<Index> offsets(2 * most + phases);
    Index *const corners = offsets, *const targets = corners + most, *const starts = targets + most;
    const Scratch<Run> runs(filters_.taps);
    const Scratch<float> own_panel(packed ? 1 : panel_size_);
    for (Index task; claims.take(task);) {
      const Index share = task % shares, group = task / shares % filters_.groups;
      const Index first_panel = panels_ * share / shares;
      const Index end_panel = panels_ * (share + 1) / shares;
      const Index number = task / shares / filters_.groups;
      const Box box = boxes[number];
      const Box read = walk_.reach.inputs_of(box), written = walk_.spread.inputs_of(box);
      const Images x = x_.slice(group * filters_.channels, filters_.channels);
      const Images out = out_.slice(group * filters_.count, filters_.count)
                             .slice(first_panel * width_, (end_panel - first_panel) * width_);
      const Images input = inputs.read_scalars(x, read), canvas = outputs.canvas(out, written);
      walk_.reach.list_corners(box, input, corners);
      walk_.spread.list_corners(box, canvas, targets);
      walk_.spread.list_taps(canvas, starts);
      const Index tiles = (end_panel - first_panel) * phases * divide_up(box.pixels(), kTileRows);
      Prefetch ahead;
      if (number + 1 < boxes.count) ahead = {x, walk_.reach.inputs_of(boxes[number + 1]), tiles};
      for (Index panel = first_panel; panel < end_panel; ++panel) {
        if (!packed) pack(group, panel, own_panel);
        const float* weights =
            packed ? packed + (group * panels_ + panel) * panel_size_ : own_panel;
        const Index vectors = divide_up(smaller(width_, filters_.count - panel * width_), kLanes);
        for (Index phase = 0, next_tap = 0; phase < phases; ++phase) {
          const Product product = {input.data, corners,
                                   targets,    box.pixels(),
                                   runs,       list_runs(phase, box, input, next_tap, runs)};
          float* const to = canvas.data + starts[phase] + (panel - first_panel) * width_;
          with_constant<kTileVectors>(
              vectors, [&](auto count) { multiply<count.value>(product, weights, to, ahead); });
        }
      }
      outputs.deliver(canvas, out, written);
    }
  }

  const Images x_, out_;
  const Filters filters_;
  const float* const bias_;
  const Walk walk_;
  const bool transposed_;
  const Index width_, panels_, panel_size_;
};

// If `transposed`, `x` is the gradient of the convolution's result, and `out` that of its input.
bool convolve(Strided<const float> x, Strided<const float> weight, Optional<const float> bias,
              Strided<float> out, List<Index> window, Index groups, bool transposed, Redo redo) {
  if (!is_needed(redo)) return true;
  const Filters filters = Filters::of(weight, groups);
  Convolution(Images::of(x), transposed ? filters.transposed() : filters, bias.data,
              Images::of(out), Window::of(window), transposed)
      .run();
  return true;
}

}  // namespace

EXPORT_KERNELS(KERNEL(convolve))
