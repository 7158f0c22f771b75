// Padding with a number, and copying the windows of images to columns and back.

#include "binding.h"
#include "images.h"

namespace {

// Copies what two shapes have in common, where one lies `before` into the other.
struct Overlap {
  const Index *given, *made, *before;
  int last;  // No later dimension changes.

  // `read` and `written` are the floats in dimension `dim` and those after it.
  void copy(int dim, const float* from, Index read, float* to, Index written) const {
    const Index begin = larger<Index>(before[dim], 0);
    const Index count = smaller(before[dim] + given[dim], made[dim]) - begin;
    read /= given[dim], written /= made[dim];
    from += (begin - before[dim]) * read, to += begin * written;
    if (dim == last) return copy_row(to, from, 1, count * written);
    if (dim + 1 < last) {
      for (Index at = 0; at < count; ++at)
        copy(dim + 1, from + at * read, read, to + at * written, written);
      return;
    }
    const Index inner = read / given[last], start = larger<Index>(before[last], 0);
    const Index length = (smaller(before[last] + given[last], made[last]) - start) * inner;
    from += (start - before[last]) * inner, to += start * inner;
    for (Index at = 0; at < count; ++at) copy_row(to + at * written, from + at * read, 1, length);
  }
};

// `before` has the margin in front of each dimension, and the shapes give those behind. A negative
// one crops.
bool pad(Dense<const float> x, Dense<float> out, List<Index> before, double value) {
  const auto is_kept = [&](int dim) {
    return !before[dim] && x.size(dim) == out.size(dim);
  };
  int first = 0, last = x.ndim - 1;
  Index blocks = 1;
  while (first < last && is_kept(first)) blocks *= x.size(first++);
  while (first < last && is_kept(last)) --last;
  bool grows = false;
  for (int dim = first; dim <= last; ++dim) {
    grows |= before[dim] > 0 || before[dim] + x.size(dim) < out.size(dim);
  }
  const Overlap overlap = {x.shape, out.shape, before.items, last};
  const Index read = x.count() / blocks, written = out.count() / blocks;
  parallel_for(blocks, written, [&](Index begin, Index end) {
    for (Index block = begin; block < end; ++block) {
      float* const to = out.data + block * written;
      if (grows) fill(to, written, float(value));
      overlap.copy(first, x.data + block * read, read, to, written);
    }
  });
  return true;
}

// Calls body(place in the plane, place in its columns, count) for each run of windows in one row
// that a tap finds inside the image. The columns are (tap y, tap x, window y, window x).
template <typename Body>
ALWAYS_INLINE void for_each_run(const Window& window, Index height, Index width, Index rows,
                                Index length, const Body& body) {
  const Index step = window.stride[kX];
  for (Index tap = 0; tap < window.taps(); ++tap) {
    const Index top = tap / window.size[kX] * window.dilation[kY] - window.padding[kY];
    const Index left = tap % window.size[kX] * window.dilation[kX] - window.padding[kX];
    const Index begin = larger<Index>(-divide_down(left, step), 0);
    const Index end = smaller(divide_down(width - 1 - left, step) + 1, length);
    for (Index row = 0, y = top; begin < end && row < rows; ++row, y += window.stride[kY]) {
      if (y < 0 || y >= height) continue;
      body(y * width + left + begin * step, (tap * rows + row) * length + begin, end - begin);
    }
  }
}

// The images are (..., y, x), and the columns (..., tap y, tap x, window y, window x).
bool to_columns(Dense<const float> images, Dense<float> columns, List<Index> geometry) {
  const Window window = Window::of(geometry);
  const Index height = images.size(-2), width = images.size(-1), step = window.stride[kX];
  const Index planes = images.count() / (height * width), each = columns.count() / planes;
  parallel_for(planes, each, [&](Index begin, Index end) {
    for (Index plane = begin; plane < end; ++plane) {
      const float* const from = images.data + plane * height * width;
      float* const to = columns.data + plane * each;
      fill(to, each, 0);
      for_each_run(window, height, width, columns.size(-2), columns.size(-1),
                   [&](Index pixel, Index column, Index count)
                       INLINED { copy_row(to + column, from + pixel, step, count); });
    }
  });
  return true;
}

bool from_columns(Dense<const float> columns, Dense<float> images, List<Index> geometry) {
  const Window window = Window::of(geometry);
  const Index height = images.size(-2), width = images.size(-1), step = window.stride[kX];
  const Index planes = images.count() / (height * width), each = columns.count() / planes;
  parallel_for(planes, each, [&](Index begin, Index end) {
    for (Index plane = begin; plane < end; ++plane) {
      const float* const from = columns.data + plane * each;
      float* const to = images.data + plane * height * width;
      const auto add = [&](Index pixel, Index column, Index count) INLINED {
        for (Index at = 0; step > 1 && at < count; ++at) to[pixel + at * step] += from[column + at];
        for_each_vector(step > 1 ? 0 : count, [&](Index at, int lanes) INLINED {
          store(to + pixel + at, load(to + pixel + at, lanes) + load(from + column + at, lanes),
                lanes);
        });
      };
      fill(to, height * width, 0);
      for_each_run(window, height, width, columns.size(-2), columns.size(-1), add);
    }
  });
  return true;
}

}  // namespace

EXPORT_KERNELS(KERNEL(pad), KERNEL(to_columns), KERNEL(from_columns))
