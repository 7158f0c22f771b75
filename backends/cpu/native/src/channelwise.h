// Windows that treat each channel alone, with a channel in each lane.
#pragma once

#include "images.h"

constexpr int kPixelsPerAdvance = 8;

struct Adder {
  bool is_only_share;

  ALWAYS_INLINE void operator()(float* to, Vec share) const {
    store(to, is_only_share ? share : load(to) + share);
  }
};

// One box of outputs, for some of the channels. Both sets of images take whole vectors.
struct Patch {
  Box box;
  Index first_channel;
  Images inputs, outputs;
  const Index *corners, *taps, *targets;  // Of windows, within a window, and of outputs.
  Adder adder;
  Prefetch* ahead;  // For the next patch, to be advanced after every kPixelsPerAdvance.
};

// Separate planes are read a few at a time, so that the reads are long.
inline Index channels_per_patch(const Images& images, const Window& window) {
  const Index most = images.channel_step == 1 ? 128 : 16;
  return clamped<Index>(kBoxFloats / window.taps() / kLanes * kLanes, kLanes, most);
}

class Channelwise {
 public:
  Channelwise(const Images& inputs, const Images& outputs, const Window& window)
      : inputs_(inputs),
        outputs_(outputs),
        window_(window),
        channels_(
            round_up(even_piece(inputs.channels, channels_per_patch(inputs, window)), kLanes)),
        blocks_(divide_up(inputs.channels, channels_)) {}

  // Calls body(patch), which reads the inputs and writes the outputs.
  template <typename Body>
  void gather(float padding, const Body& body) const {
    const Boxes boxes(outputs_.size, kBoxFloats / channels_ / (window_.strides() + 1),
                      window_.rows_to_share());
    share(boxes, [&](Claims claims) {
      const Workspace space(*this, boxes.largest, window_.inputs_of(boxes.largest));
      for (Index task; claims.take(task);) {
        const Box box = boxes[task / blocks_];
        const Index channel = task % blocks_ * channels_;
        const Images out = outputs_.slice(channel, channels_);
        const Images canvas = space.outputs.canvas(out, box);
        const Images x = inputs_.slice(channel, channels_);
        Patch next = patch(box, channel, space.inputs.read(x, window_.inputs_of(box), padding),
                           canvas, space);
        Prefetch ahead;
        if (task + 1 < boxes.count * blocks_)
          ahead = {inputs_.slice((task + 1) % blocks_ * channels_, channels_),
                   window_.inputs_of(boxes[(task + 1) / blocks_]),
                   divide_up(box.pixels(), kPixelsPerAdvance)};
        next.ahead = &ahead;
        body(next);
        space.outputs.deliver(canvas, out, box);
      }
    });
  }

  // Calls body(patch), which reads the outputs and gives each input its shares, by the adder.
  // A task owns a box of inputs and visits every window that touches it, so no two tasks collide.
  template <typename Body>
  void scatter(const Body& body) const {
    Window cells = {};  // From a box of strides to the inputs in them.
    Index size[kAxes];
    NOT_UNROLLED for (int axis = 0; axis < kAxes; ++axis) {
      cells.size[axis] = cells.stride[axis] = window_.stride[axis];
      cells.padding[axis] = window_.padding[axis];
      cells.dilation[axis] = 1;
      size[axis] = divide_up(inputs_.size[axis] + cells.padding[axis], cells.stride[axis]);
    }
    const Index rows = window_.rows_to_share();
    const Boxes boxes(size, larger(kBoxFloats / channels_ / (window_.strides() + 1), rows * rows),
                      rows);
    share(boxes, [&](Claims claims) {
      Box most = windows_over(boxes.largest), room = most;
      for (int axis = 0; axis < kAxes; ++axis) {
        const Index stride = window_.stride[axis];
        room.count[axis] = (most.count[axis] - 1) * stride + larger(window_.span(axis), stride);
      }
      const Workspace space(*this, most, room);
      for (Index task; claims.take(task);) {
        const Box cut = boxes[task / blocks_], owned = cells.inputs_of(cut);
        const Box box = outputs_.clip(windows_over(cut)), touched = window_.inputs_of(box);
        const Box whole = box.pixels() ? hull(owned, touched) : owned;
        const Index channel = task % blocks_ * channels_;
        const Images x = inputs_.slice(channel, channels_);
        const bool is_own = whole.pixels() == owned.pixels();
        const Images canvas =
            is_own ? space.inputs.canvas(x, whole) : space.inputs.blank(whole, x.channels);
        // Windows that abut write each input exactly once.
        const bool is_tiled = abut() && box.pixels() && touched.pixels() == whole.pixels();
        if (!is_tiled) clear(canvas);
        if (box.pixels()) {
          const Images grad = space.outputs.read(outputs_.slice(channel, channels_), box);
          Patch next = patch(box, channel, canvas.crop(touched, whole), grad, space);
          next.adder = {is_tiled};
          body(next);
        }
        const Box inside = x.clip(owned);
        const Images from = canvas.crop(inside, whole), to = x.crop(inside);
        if (from.data != to.data) copy_images(from, to);
      }
    });
  }

 private:
  struct Workspace {
    const Stage inputs, outputs;
    const Scratch<Index> offsets;

    NEVER_INLINE Workspace(const Channelwise& owner, const Box& windows, const Box& under)
        : inputs(under.pixels(), owner.channels_),
          outputs(windows.pixels(), owner.channels_),
          offsets(2 * windows.pixels() + owner.window_.taps()) {}
  };

  template <typename Body>
  void share(const Boxes& boxes, const Body& body) const {
    const Index work =
        (inputs_.pixels() + outputs_.pixels() * window_.taps() / 4) * channels_ * blocks_;
    share_tasks(boxes.count * blocks_, threads_for(work), body);
  }

  NEVER_INLINE Patch patch(const Box& box, Index channel, const Images& inputs,
                           const Images& outputs, const Workspace& space) const {
    Index *const corners = space.offsets, *const targets = corners + box.pixels();
    Index* const taps = targets + box.pixels();
    window_.list_corners(box, inputs, corners);
    window_.list_taps(inputs, taps);
    list_offsets(box.count, outputs.step, targets);
    return {box, channel, inputs, outputs, corners, taps, targets};
  }

  bool abut() const {
    for (int axis = 0; axis < kAxes; ++axis) {
      if (window_.span(axis) != window_.stride[axis]) return false;
    }
    return window_.taps() == window_.strides();
  }

  // The windows that touch a box of strides.
  NEVER_INLINE Box windows_over(Box box) const {
    NOT_UNROLLED for (int axis = 0; axis < kAxes; ++axis) {
      const Index earlier = (window_.span(axis) - 1) / window_.stride[axis];
      box.start[axis] -= earlier, box.count[axis] += earlier;
    }
    return box;
  }

  static Box hull(Box a, const Box& b) {
    for (int axis = 0; axis < kAxes; ++axis) {
      const Index end = larger(a.start[axis] + a.count[axis], b.start[axis] + b.count[axis]);
      a.start[axis] = smaller(a.start[axis], b.start[axis]);
      a.count[axis] = end - a.start[axis];
    }
    return a;
  }

  NEVER_INLINE static void clear(const Images& images) {
    Index width = images.size[kX], length = round_up(images.channels, kLanes);
    if (images.step[kX] == length) length *= width, width = 1;
    for (Index image = 0; image < images.size[kImage]; ++image) {
      for (Index z = 0; z < images.size[kZ]; ++z) {
        for (Index y = 0; y < images.size[kY]; ++y) {
          for (Index x = 0; x < width; ++x) {
            fill(images.row(image, z, y) + x * images.step[kX], length, 0);
          }
        }
      }
    }
  }

  const Images inputs_, outputs_;
  const Window window_;
  const Index channels_, blocks_;
};
