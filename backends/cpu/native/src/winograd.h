// Winograd's method: from a patch of 6 by 6 inputs, 36 products give 4 by 4 outputs of a 3x3
// filter, which would take 144, or 2 by 2 outputs of a 5x5 filter, which would take 100.
//
// out = A'[(G filter G') * (B' input B)]A. The filter and the tile are polynomials, multiplied by
// their values at 0, +-5/8, +-3/2 and infinity. These points round less than +-1 and +-2 do, and
// their powers are exact.
#pragma once

#include "filters.h"

#ifndef FILTER_SIZE
#define FILTER_SIZE 3
#endif

constexpr int kSize = FILTER_SIZE, kPatch = 6, kTile = kPatch + 1 - kSize,
              kPoints = kPatch * kPatch;
constexpr float kNear = 0.625f, kFar = 1.5f;
constexpr float kNear2 = kNear * kNear, kFar2 = kFar * kFar;

constexpr float power(float base, int exponent) {
  return exponent ? base * power(base, exponent - 1) : 1;
}

// A polynomial's values at the points. G also divides each by its point's distances to the others.
template <int Terms, bool Divides>
struct Evaluate {
  static constexpr int kIn = Terms, kOut = kPatch;
  static constexpr float kZeroScale = Divides ? 1.0 / (kNear2 * kFar2) : 1;
  static constexpr float kNearScale = Divides ? 0.5 / (kNear2 * (kNear2 - kFar2)) : 1;
  static constexpr float kFarScale = Divides ? 0.5 / (kFar2 * (kFar2 - kNear2)) : 1;

  static ALWAYS_INLINE void apply(const Vec* terms, Vec* values) {
    values[0] = terms[0] * kZeroScale;
    at_pair(terms, kNear, kNearScale, values + 1);
    at_pair(terms, kFar, kFarScale, values + 3);
    values[5] = terms[Terms - 1];
  }

  static ALWAYS_INLINE void at_pair(const Vec* terms, float point, float scale, Vec* values) {
    Vec even = terms[0], odd = terms[1];
    UNROLLED for (int term = 2; term < Terms; ++term) {
      (term % 2 ? odd : even) += power(point, term / 2 * 2) * terms[term];
    }
    values[0] = scale * even + scale * point * odd, values[1] = scale * even - scale * point * odd;
  }
};

template <typename Forward>
struct Adjoint {
  static constexpr int kIn = kPatch, kOut = Forward::kIn;

  static ALWAYS_INLINE void apply(const Vec* values, Vec* terms) {
    const Vec near[] = {values[1] + values[2], values[1] - values[2]};
    const Vec far[] = {values[3] + values[4], values[3] - values[4]};
    UNROLLED for (int term = 0; term < kOut; ++term) {
      Vec sum = Forward::kNearScale * power(kNear, term) * near[term % 2];
      if (term == 0) sum += Forward::kZeroScale * values[0];
      if (term == kOut - 1) sum += values[5];
      terms[term] = sum + Forward::kFarScale * power(kFar, term) * far[term % 2];
    }
  }
};

using FilterTransform = Evaluate<kSize, true>;     // G
using GradientTransform = Evaluate<kTile, false>;  // A

struct InputTransform {  // B'
  static constexpr int kIn = kPatch, kOut = kPatch;
  static ALWAYS_INLINE void apply(const Vec* d, Vec* v) {
    const Vec near_even = d[4] - kFar2 * d[2], near_odd = d[3] - kFar2 * d[1];
    const Vec far_even = d[4] - kNear2 * d[2], far_odd = d[3] - kNear2 * d[1];
    v[0] = d[4] - (kNear2 + kFar2) * d[2] + kNear2 * kFar2 * d[0];
    v[1] = near_even + kNear * near_odd, v[2] = near_even - kNear * near_odd;
    v[3] = far_even + kFar * far_odd, v[4] = far_even - kFar * far_odd;
    v[5] = d[5] - (kNear2 + kFar2) * d[3] + kNear2 * kFar2 * d[1];
  }
};

// Applies a transform to the rows and then the columns of read(row, column).
template <typename Transform, typename Read, typename Write>
ALWAYS_INLINE void transform(const Read& read, const Write& write) {
  constexpr int kIn = Transform::kIn, kOut = Transform::kOut;
  Vec half[kIn][kOut], from[kIn], to[kOut];
  UNROLLED for (int row = 0; row < kIn; ++row) {
    UNROLLED for (int column = 0; column < kIn; ++column) from[column] = read(row, column);
    Transform::apply(from, half[row]);
  }
  UNROLLED for (int column = 0; column < kOut; ++column) {
    UNROLLED for (int row = 0; row < kIn; ++row) from[row] = half[row][column];
    Transform::apply(from, to);
    UNROLLED for (int row = 0; row < kOut; ++row) write(row, column, to[row]);
  }
}

// Vectors at even steps. Points are stored by columns, the order in which `transform` writes them.
struct Cursor {
  float* at;
  Index step;

  ALWAYS_INLINE float* next() {
    float* const here = at;
    at += step;
    OPAQUE(at);
    return here;
  }
};

// A matrix of tiles by channels for each point.
class Points {
 public:
  const Index pitch, step;  // Between tiles, and between points.

  // One more cache line between points spreads them over the sets of the cache.
  Points(Index tiles, Index channels, Index count = kPoints)
      : pitch(round_up(channels, kLanes)),
        step(round_up(tiles * pitch, 32) + 16),
        data_(count * step) {}

  float* operator[](Index point) const { return data_ + point * step; }

 private:
  Scratch<float> data_;
};

// Which rows and columns of a patch lie inside the images, as a bit for each.
struct Inside {
  unsigned rows = ~0u, columns = ~0u;

  static ALWAYS_INLINE unsigned along(Index start, Index size) {
    const auto below = [](Index count) INLINED {
      return (1u << clamped<Index>(count, 0, kPatch)) - 1;
    };
    return below(size - start) & ~below(-start);
  }

  ALWAYS_INLINE bool has(int row, int column) const {
    return columns & -(rows >> row & 1) & 1u << column;
  }
};

// The pixels under a box of tiles, in images that take whole vectors. They may reach outside.
struct Region {
  Images images;
  Box box;

  static Region of_all(const Images& images) { return {images, {}}; }

  static Region read(const Images& images, const Box& box, const Stage& stage) {
    return images.has_whole_vectors() ? Region{images, box} : of_all(stage.copy(images, box));
  }

  // Calls body(corner, inside, place, channel) for each vector of each tile. `place` is in a matrix
  // of Points with this pitch.
  template <typename Body>
  ALWAYS_INLINE void for_each_patch(const Box& tiles, Index pitch, const Body& body) const {
    Index place = 0;
    for (Index image = 0; image < tiles.count[kImage]; ++image) {
      for (Index row = 0, y = box.start[kY]; row < tiles.count[kY]; ++row, y += kTile) {
        const unsigned rows = Inside::along(y, images.size[kY]);
        float* const line = images.row(box.start[kImage] + image, 0, y);
        for (Index column = 0, x = box.start[kX]; column < tiles.count[kX]; ++column, x += kTile) {
          const Inside inside = {rows, Inside::along(x, images.size[kX])};
          for (Index at = 0; at < images.channels; at += kLanes) {
            body(line + x * images.step[kX] + at, inside, place + at, at);
          }
          place += pitch;
        }
      }
    }
  }
};

alignas(Vec) constexpr float kZeros[kLanes] = {};

template <typename Transform, bool Clips = false>
NEVER_INLINE void transform_patch(float* corner, Index row_step, Index column_step, Cursor to,
                                  Inside inside = {}) {
  Cursor rows = {corner, row_step}, columns = {nullptr, column_step};
  transform<Transform>(
      [&](int row, int column) INLINED {
        if (column == 0) columns.at = rows.next();
        const float* from = columns.next();
        if constexpr (Clips) {
          // A choice of address, since branches would keep the arithmetic from being fused.
          from = inside.has(row, column) ? from : kZeros;
          OPAQUE(from);
        }
        return load(from);
      },
      [&](int, int, Vec value) INLINED { store(to.next(), value); });
}

template <typename Transform>
NEVER_INLINE void transform_tiles(const Region& region, const Box& tiles, const Points& points,
                                  Index first = 0) {
  const Index* const step = region.images.step;
  region.for_each_patch(
      tiles, points.pitch, [&](float* corner, Inside inside, Index place, Index) INLINED {
        transform_patch<Transform, true>(corner, step[kY], step[kX],
                                         {points[first] + place, points.step}, inside);
      });
}

// From a box of tiles to its inputs, and with no padding and a size of kTile, to its outputs.
inline Window tile_window(Index size, Index top = 0, Index left = 0) {
  return {{1, 1, size, size}, {1, 1, kTile, kTile}, {0, 0, top, left}, {1, 1, 1, 1}};
}

// Few tiles stay in a nearer cache, but narrow ones must repay a box's setup, and wide ones the
// fetching of their filters.
inline Index tiles_per_box(Index channels) {
  return channels <= 16 ? 32 : clamped<Index>(channels / 4, 16, 64);
}

inline Box tiles_of(const Images& out) {
  return {{},
          {out.size[kImage], 1, divide_up(out.size[kY], kTile), divide_up(out.size[kX], kTile)}};
}
