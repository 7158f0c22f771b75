// Summing the gradients of filters over a batch, in blocks that stay in cache.
#pragma once

#include "filters.h"

// Some channels of the input, and of the result's gradient, over a range of boxes.
struct FilterTask {
  Images x, grad;
  Index first_filter, begin, end;
  float* sums;       // (tap, channel, filter in whole vectors), zero at first.
  float* bias_sums;  // One more such row, or null if it is not wanted.

  Index width() const { return round_up(grad.channels, kLanes); }

  // Adds a box of the gradient, which can be read in vectors, to the bias's.
  NEVER_INLINE void add_to_bias(const Images& box) const {
    for (Index at = 0; bias_sums && at < box.channels; at += kLanes) {
      Vec total = {};
      for (Index image = 0; image < box.size[kImage]; ++image) {
        for (Index z = 0; z < box.size[kZ]; ++z) {
          for (Index y = 0; y < box.size[kY]; ++y) {
            const float* from = box.row(image, z, y) + at;
            Vec sum = {};
            for (Index x = 0; x < box.size[kX]; ++x, from += box.step[kX]) sum += load(from);
            total += sum;
          }
        }
      }
      store(bias_sums + at, load(bias_sums + at) + total);
    }
  }
};

class FilterSums {
 public:
  const Index channels, filters;  // Of a block.

  FilterSums(const Filters& out, float* bias_out, Index most_channels, Index most_filters)
      : channels(round_up(even_piece(out.channels, most_channels), kLanes)),
        filters(round_up(even_piece(out.count, most_filters), kLanes)),
        out_(out),
        bias_out_(bias_out),
        across_(divide_up(out.count, filters)),
        down_(divide_up(out.channels, channels)),
        size_((out.taps * smaller(channels, out.channels) + 1) * filters) {}

  Index blocks() const { return out_.groups * across_ * down_; }

  // Calls body(task) for each block and range of boxes. Returns whether all sums are finite.
  template <typename Body>
  bool run(const Images& x, const Images& grad, Index boxes, Index threads, const Body& body) {
    const Index parts = parts_for(boxes, threads), tasks = blocks() * parts;
    const Scratch<float> partial(parts > 1 ? tasks * size_ : 1);
    run_parts(
        threads > 1 ? smaller(tasks, 4 * threads) : 1, tasks, [&](Index, Index begin, Index end) {
          const Scratch<float> own(parts > 1 ? 1 : size_);
          for (Index task = begin; task < end; ++task) {
            const Index number = task % blocks(), part = task / blocks();
            const Block block = this->block(number);
            float* const sums = parts > 1 ? partial + task * size_ : own;
            fill(sums, size_, 0);
            body(FilterTask{x.slice(block.first_channel, block.out.channels),
                            grad.slice(block.first_filter, block.out.count), block.first_filter,
                            boxes * part / parts, boxes * (part + 1) / parts, sums,
                            block.has_bias ? sums + size_ - filters : nullptr});
            if (parts == 1) deliver(block, sums);
          }
        });
    if (parts > 1) add_parts(partial, parts);
    return finite_;
  }

 private:
  // Bounds the length of a running sum, and with it the rounding error.
  static constexpr Index kMostBoxesPerPart = 128;

  struct Block {
    Filters out;
    Index first_channel, first_filter;
    bool has_bias;
  };

  NEVER_INLINE Block block(Index number) const {
    const Index channel = number % down_ * channels, filter = number / down_ % across_ * filters;
    const Index group = number / down_ / across_;
    return {out_.block(group, filter, filters, channel, channels), group * out_.channels + channel,
            group * out_.count + filter, bias_out_ && channel == 0};
  }

  Index parts_for(Index boxes, Index threads) const {
    Index parts = divide_up(boxes, kMostBoxesPerPart);
    // Several long parts each let a thread that is ahead help one behind.
    if (threads > 1) parts = larger(parts, smaller(boxes / 16, 4 * threads / blocks()));
    while (parts * blocks() % threads && parts * blocks() < 4 * threads) ++parts;
    return smaller(parts, boxes);
  }

  NEVER_INLINE void add_parts(float* partial, Index parts) {
    const Index length = blocks() * size_;
    parallel_for(length / kLanes, parts * kLanes / 4, [&](Index begin, Index end) {
      for (float* at = partial + begin * kLanes; at < partial + end * kLanes; at += kLanes) {
        Vec total = {};
        for (Index part = 0; part < parts;) {
          Vec sum = {};
          for (const Index stop = smaller(part + 64, parts); part < stop; ++part) {
            sum += load(at + part * length);
          }
          total += sum;
        }
        store(at, total);
      }
    });
    parallel_for(blocks(), size_, [&](Index begin, Index end) {
      for (Index each = begin; each < end; ++each) deliver(block(each), partial + each * size_);
    });
  }

  NEVER_INLINE void deliver(const Block& block, float* sums) {
    block.out.unpack(sums);
    if (block.has_bias) {
      copy_row(bias_out_ + block.first_filter, sums + size_ - filters, 1, block.out.count);
    }
    if (!all_finite(sums, size_)) __atomic_store_n(&finite_, false, __ATOMIC_RELAXED);
  }

  const Filters out_;
  float* const bias_out_;
  const Index across_, down_, size_;
  bool finite_ = true;
};
