// The filters of a convolution, and the register tiles that multiply by them.
#pragma once

#include "images.h"
#include "tiles.h"

constexpr int kTileRows = kRegisters == 32 ? 8 : 6, kTileVectors = kRegisters == 32 ? 3 : 2;
constexpr int kShortRows = 4;

// How many filters a tile takes at once: equal panels of whole vectors, but for the last.
constexpr Index panel_width(Index filters) {
  return even_piece(divide_up(filters, kLanes), kTileVectors) * kLanes;
}

struct Filters {
  float* data;
  Index groups, count, channels, taps;  // `count` and `channels` are those of one group.
  Index group_step, filter_step, channel_step, tap_step;

  // An array of (filter, channel) and then dimensions of taps, which must be one run in memory.
  template <typename T>
  static Filters of(const Strided<T>& array, Index groups) {
    const Index count = array.size(0) / groups;
    Filters filters = {const_cast<float*>(array.data),
                       groups,
                       count,
                       array.size(1),
                       1,
                       count * array.stride(0),
                       array.stride(0),
                       array.stride(1),
                       0};
    for (int dim = 2; dim < array.ndim; ++dim) {
      filters.taps *= array.size(dim);
      if (array.size(dim) > 1) filters.tap_step = array.stride(dim);
    }
    return filters;
  }

  Index size() const { return groups * count * channels * taps; }

  // With filters and channels swapped, as the input's gradient uses them.
  Filters transposed() const {
    return {data, groups, channels, count, taps, group_step, channel_step, filter_step, tap_step};
  }

  Filters flipped() const {
    Filters other = *this;
    other.data += (taps - 1) * tap_step;
    other.tap_step = -tap_step;
    return other;
  }

  // Up to `most_filters` by `most_channels` of one group.
  Filters block(Index group, Index filter, Index most_filters, Index channel,
                Index most_channels) const {
    Filters part = *this;
    part.data += group * group_step + filter * filter_step + channel * channel_step;
    part.groups = 1;
    part.count = smaller(most_filters, count - filter);
    part.channels = smaller(most_channels, channels - channel);
    return part;
  }

  // Copies a block to (tap, channel, filter), with zeros up to a whole vector of filters.
  void pack(float* packed) const {
    if (count % kLanes) fill(packed, taps * channels * round_up(count, kLanes), 0);
    exchange(packed, true);
  }

  void unpack(float* packed) const { exchange(packed, false); }

 private:
  NEVER_INLINE void exchange(float* packed, bool packs) const {
    const Index width = round_up(count, kLanes);
    const bool by_channel = channels == 1 || (taps > 1 && tap_step == 1);
    for (Index each = 0; each < (by_channel ? channels : taps); ++each) {
      const Plane own = by_channel ? Plane{data + each * channel_step, tap_step, filter_step}
                                   : Plane{data + each * tap_step, channel_step, filter_step};
      const Plane other = by_channel ? Plane{packed + each * width, channels * width, 1}
                                     : Plane{packed + each * channels * width, width, 1};
      copy_matrix(packs ? own : other, packs ? other : own, by_channel ? taps : channels, count);
    }
  }
};

// Calls body(Constant<rows>, first) for tiles that cover `count` rows, and reach no further than
// the next multiple of kShortRows.
template <typename Body>
ALWAYS_INLINE void for_each_tile(Index count, const Body& body) {
  Index first = 0;
  for (; count - first > kShortRows; first += kTileRows) {
    if (count - first > kTileRows && count - first <= 2 * kShortRows) break;
    body(Constant<kTileRows>{}, first);
  }
  NOT_UNROLLED for (; first < count; first += kShortRows) body(Constant<kShortRows>{}, first);
}

template <int Rows, int Vectors, typename Body>
ALWAYS_INLINE void for_each_sum(Vec (&sums)[Rows][Vectors], const Body& body) {
  UNROLLED for (int row = 0; row < Rows; ++row) {
    UNROLLED for (int vector = 0; vector < Vectors; ++vector) {
      body(sums[row][vector], row, vector * kLanes);
    }
  }
}

// A direct kernel may stand behind a Winograd one, and then runs only if that one sets this flag.
using Redo = Optional<const int32_t>;

inline bool is_needed(const Redo& redo) { return !redo || *redo.data; }
