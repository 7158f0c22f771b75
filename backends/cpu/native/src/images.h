// Batches of images in any layout, and windows that slide over them.
//
// Kernels work on one box of pixels at a time, with the channels innermost. A box in any other
// layout, or one that reaches into the padding, is converted on the way, while it is in cache.
#pragma once

#include "array.h"
#include "claims.h"
#include "copies.h"

enum { kImage, kZ, kY, kX, kAxes };

template <typename T>
constexpr T clamped(T value, T least, T most) {
  return larger(least, smaller(value, most));
}

struct Box {
  Index start[kAxes], count[kAxes];

  Index pixels() const { return count[kImage] * count[kZ] * count[kY] * count[kX]; }
};

// Writes, in row-major order, the offset of each point of a grid. Returns how many there are.
NEVER_INLINE inline Index list_offsets(const Index* count, const Index* step, Index* offsets) {
  Index* next = offsets;
  const Index width = count[kX], gap = step[kX];
  for (Index image = 0; image < count[kImage]; ++image) {
    for (Index z = 0; z < count[kZ]; ++z) {
      for (Index y = 0; y < count[kY]; ++y) {
        Index offset = image * step[kImage] + z * step[kZ] + y * step[kY];
        for (Index x = 0; x < width; ++x, offset += gap) *next++ = offset;
      }
    }
  }
  return next - offsets;
}

struct Images {
  float* data;
  Index size[kAxes], step[kAxes];
  Index channels, channel_step;

  // An array of (image, channel) and then one to three dimensions.
  template <typename T>
  static Images of(const Strided<T>& array) {
    Images images = {const_cast<float*>(array.data),
                     {array.size(0), 1, 1, 1},
                     {array.stride(0)},
                     array.size(1),
                     array.size(1) > 1 ? array.stride(1) : 1};
    for (int dim = 2; dim < array.ndim; ++dim) {
      images.size[kAxes - array.ndim + dim] = array.size(dim);
      images.step[kAxes - array.ndim + dim] = array.stride(dim);
    }
    return images;
  }

  // Channels last, with `pitch` floats to a pixel.
  static Images packed(float* data, const Index* size, Index channels, Index pitch) {
    const Index row = size[kX] * pitch, plane = size[kY] * row;
    return {data,
            {size[kImage], size[kZ], size[kY], size[kX]},
            {size[kZ] * plane, plane, row, pitch},
            channels,
            1};
  }

  Index pixels() const { return size[kImage] * size[kZ] * size[kY] * size[kX]; }
  bool has_whole_vectors() const { return channel_step == 1 && channels % kLanes == 0; }
  float* row(Index image, Index z, Index y) const {
    return data + image * step[kImage] + z * step[kZ] + y * step[kY];
  }

  // Up to `count` channels.
  Images slice(Index first, Index count) const {
    Images part = *this;
    part.data += first * channel_step;
    part.channels = smaller(count, channels - first);
    return part;
  }

  bool contains(const Box& box) const { return clip(box).pixels() == box.pixels(); }

  NEVER_INLINE Box clip(Box box) const {
    for (int axis = 0; axis < kAxes; ++axis) {
      const Index end = smaller(box.start[axis] + box.count[axis], size[axis]);
      box.start[axis] = larger<Index>(box.start[axis], 0);
      box.count[axis] = larger<Index>(end - box.start[axis], 0);
    }
    return box;
  }

  NEVER_INLINE Images crop(const Box& box) const {
    Images part = *this;
    for (int axis = 0; axis < kAxes; ++axis) {
      part.data += box.start[axis] * step[axis];
      part.size[axis] = box.count[axis];
    }
    return part;
  }

  // The pixels of `part`, if these images show `whole`.
  Images crop(Box part, const Box& whole) const {
    for (int axis = 0; axis < kAxes; ++axis) part.start[axis] -= whole.start[axis];
    return crop(part);
  }
};

NEVER_INLINE inline void copy_images(const Images& from, const Images& to) {
  Index height = to.size[kY], width = to.size[kX];
  if (from.step[kY] == width * from.step[kX] && to.step[kY] == width * to.step[kX]) {
    width *= height, height = 1;
  }
  for (Index image = 0; image < to.size[kImage]; ++image) {
    for (Index z = 0; z < to.size[kZ]; ++z) {
      for (Index y = 0; y < height; ++y) {
        copy_matrix({from.row(image, z, y), from.step[kX], from.channel_step},
                    {to.row(image, z, y), to.step[kX], to.channel_step}, width, to.channels);
      }
    }
  }
}

// Room for a box of pixels with the channels innermost. A vector may be read at any channel.
class Stage {
 public:
  Stage(Index pixels, Index channels) : buffer_(pixels * round_up(channels, kLanes) + kLanes) {}

  // Copies a box, which may reach outside the images.
  NEVER_INLINE Images copy(const Images& images, const Box& box, float padding = 0) const {
    const Index channels = images.channels;
    const Images staged = Images::packed(buffer_, box.count, channels, channels);
    const Box inside = images.clip(box);
    float* filled = buffer_;
    if (inside.pixels()) {
      const Images target = staged.crop(inside, box);
      copy_images(images.crop(inside), target);
      for (Index image = 0; image < target.size[kImage]; ++image) {
        for (Index z = 0; z < target.size[kZ]; ++z) {
          for (Index y = 0; y < target.size[kY]; ++y) {
            float* const row = target.row(image, z, y);
            fill(filled, row - filled, padding);
            filled = row + target.size[kX] * channels;
          }
        }
      }
    }
    float* const end = buffer_ + box.pixels() * channels;
    fill(filled, end - filled, padding);
    store(end, Vec{});
    return staged;
  }

  // The box itself, if it can be read in vectors, and otherwise a copy.
  Images read(const Images& images, const Box& box, float padding = 0) const {
    return suits(images, box) ? images.crop(box) : copy(images, box, padding);
  }

  // The same, for a kernel that reads one float at a time.
  Images read_scalars(const Images& images, const Box& box) const {
    return images.channel_step == 1 && images.contains(box) ? images.crop(box) : copy(images, box);
  }

  // Where to write a box in whole vectors. Call `deliver` afterwards.
  Images canvas(const Images& images, const Box& box) const {
    return suits(images, box) ? images.crop(box) : blank(box, images.channels);
  }

  Images blank(const Box& box, Index channels) const {
    return Images::packed(buffer_, box.count, channels, round_up(channels, kLanes));
  }

  NEVER_INLINE void deliver(const Images& canvas, const Images& images, const Box& box) const {
    if (canvas.data != buffer_) return;
    const Box inside = images.clip(box);
    copy_images(canvas.crop(inside, box), images.crop(inside));
  }

 private:
  static bool suits(const Images& images, const Box& box) {
    return images.has_whole_vectors() && images.contains(box);
  }

  Scratch<float> buffer_;
};

// Fetches a box into the cache a little at a time, while the arithmetic for another one runs.
class Prefetch {
 public:
  Prefetch() = default;

  // Calling `advance` `steps` times covers the box. A box that is scattered is left alone.
  NEVER_INLINE Prefetch(const Images& images, const Box& box, Index steps) {
    const Images part = images.crop(images.clip(box));
    Index span = 1;
    for (int axis = 0; axis < kAxes; ++axis) span += (part.size[axis] - 1) * part.step[axis];
    Index runs = part.channels, step = part.channel_step;
    if (step <= span) {  // Channels are not planes apart, so rows are the runs.
      runs = part.size[kImage] * part.size[kZ] > 1 ? 1 : part.size[kY];
      span += (part.channels - 1) * step - (runs - 1) * part.step[kY];
      step = part.step[kY];
    }
    if (span < 1 || span * runs > 2 * part.pixels() * part.channels) return;
    at_ = run_ = part.data;
    span_ = span, step_ = step, runs_ = runs;
    lines_ = divide_up(runs * divide_up(span, kLine), steps);
  }

  ALWAYS_INLINE void advance() {
    const float* at = at_;
    NOT_UNROLLED for (Index line = lines_; line > 0; --line) {
      __builtin_prefetch(at, 0, 2);
      if ((at += kLine) < run_ + span_) continue;
      at = run_ += step_;
      if (--runs_ == 0) line = lines_ = 0;
    }
    at_ = at;
  }

 private:
  static constexpr Index kLine = 16;
  const float *at_ = nullptr, *run_ = nullptr;
  Index span_ = 0, step_ = 0, runs_ = 0, lines_ = 0;
};

// Cuts a grid into boxes of at most `pixels`.
class Boxes {
 public:
  Box largest = {};
  Index count = 1;

  // A box gets up to `rows` rows before it gets their full width, since rows share their input.
  NEVER_INLINE Boxes(const Index* size, Index pixels, Index rows) {
    Index room = larger<Index>(pixels, 1);
    NOT_UNROLLED for (int axis = kX; axis >= 0; --axis) {
      const Index limit = axis == kX ? divide_up(room, smaller(rows, size[kY])) : room;
      size_[axis] = size[axis];
      largest.count[axis] = even_piece(size[axis], limit);
      room /= largest.count[axis];
      count *= along_[axis] = divide_up(size[axis], largest.count[axis]);
    }
  }

  NEVER_INLINE Box operator[](Index number) const {
    Box box;
    NOT_UNROLLED for (int axis = kX; axis >= 0; number /= along_[axis--]) {
      box.start[axis] = number % along_[axis] * largest.count[axis];
      box.count[axis] = smaller(largest.count[axis], size_[axis] - box.start[axis]);
    }
    return box;
  }

 private:
  Index size_[kAxes], along_[kAxes];
};

// Along each axis, tap t of output i reads the input at i * stride + t * dilation - padding.
struct Window {
  Index size[kAxes], stride[kAxes], padding[kAxes], dilation[kAxes];

  // `numbers` holds the members in turn.
  static Window of(const List<Index>& numbers) {
    Window window;
    __builtin_memcpy(&window, numbers.items, sizeof(window));
    return window;
  }

  Index taps() const { return size[kZ] * size[kY] * size[kX]; }
  Index strides() const { return stride[kZ] * stride[kY] * stride[kX]; }
  Index span(int axis) const { return (size[axis] - 1) * dilation[axis] + 1; }
  Index rows_to_share() const { return span(kY) > stride[kY] ? 2 * span(kY) / stride[kY] : 1; }

  // At stride 1, the window in which flipped filters give the transpose.
  Window reversed() const {
    Window other = *this;
    for (int axis = 0; axis < kAxes; ++axis) other.padding[axis] = span(axis) - 1 - padding[axis];
    return other;
  }

  NEVER_INLINE Box inputs_of(Box box) const {
    for (int axis = 0; axis < kAxes; ++axis) {
      box.start[axis] = box.start[axis] * stride[axis] - padding[axis];
      box.count[axis] = (box.count[axis] - 1) * stride[axis] + span(axis);
    }
    return box;
  }

  // The offsets of the windows of a box of outputs, in the images of its inputs.
  Index list_corners(const Box& outputs, const Images& inputs, Index* offsets) const {
    return list_scaled(outputs.count, stride, inputs, offsets);
  }

  // The offsets of the taps from the corner of a window.
  Index list_taps(const Images& inputs, Index* offsets) const {
    return list_scaled(size, dilation, inputs, offsets);
  }

 private:
  static Index list_scaled(const Index* count, const Index* scale, const Images& images,
                           Index* offsets) {
    Index step[kAxes];
    for (int axis = 0; axis < kAxes; ++axis) step[axis] = scale[axis] * images.step[axis];
    return list_offsets(count, step, offsets);
  }
};

constexpr Index divide_down(Index a, Index b) { return a / b - (a % b < 0); }

// The floats that one box should take, to stay in the level-2 cache beside the filters.
constexpr Index kBoxFloats = 48 << 10;
