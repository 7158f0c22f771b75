// Winograd's F(4x4, 3x3): a tile of 4 by 4 outputs from 36 products instead of 144.
//
// out = A'[(G filter G') * (B' input B)]A. The filter and the tile are polynomials, multiplied by
// their values at 0, +-5/8, +-3/2 and infinity. These points round less than +-1 and +-2 do, and
// their powers are exact.
#pragma once

#include "filters.h"

constexpr int kTile = 4, kPatch = 6, kPoints = kPatch * kPatch;
constexpr float kNear = 0.625f, kFar = 1.5f;
constexpr float kNear2 = kNear * kNear, kFar2 = kFar * kFar;
// G's rows are (1, p, p * p) over these, the products of a point's distances to the others.
constexpr float kZeroScale = 1.0 / (kNear2 * kFar2);
constexpr float kNearScale = 0.5 / (kNear2 * (kNear2 - kFar2));
constexpr float kFarScale = 0.5 / (kFar2 * (kFar2 - kNear2));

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

// Applies a transform to the columns and then the rows of read(row, column).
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

// Calls body(corner, place, channel) for each vector of each tile. `place` is in a matrix of
// Points.
template <typename Body>
ALWAYS_INLINE void for_each_patch(const Images& images, const Box& tiles, Index pitch,
                                  const Body& body) {
  Index place = 0;
  for (Index image = 0; image < tiles.count[kImage]; ++image) {
    for (Index y = 0; y < tiles.count[kY]; ++y) {
      float* corner = images.row(image, 0, y * kTile);
      for (Index x = 0; x < tiles.count[kX];
           ++x, corner += kTile * images.step[kX], place += pitch) {
        for (Index at = 0; at < images.channels; at += kLanes) body(corner + at, place + at, at);
      }
    }
  }
}

template <typename Transform>
NEVER_INLINE void transform_patch(float* corner, Index row_step, Index column_step, Cursor to) {
  Cursor rows = {corner, row_step}, columns = {nullptr, column_step};
  transform<Transform>(
      [&](int, int column) INLINED {
        if (column == 0) columns.at = rows.next();
        return load(columns.next());
      },
      [&](int, int, Vec value) INLINED { store(to.next(), value); });
}

template <typename Transform>
void transform_tiles(const Images& images, const Box& tiles, const Points& points,
                     Index first = 0) {
  for_each_patch(images, tiles, points.pitch, [&](float* corner, Index place, Index) INLINED {
    transform_patch<Transform>(corner, images.step[kY], images.step[kX],
                               {points[first] + place, points.step});
  });
}

// From a box of tiles to its inputs, and with no padding and a size of kTile, to its outputs.
inline Window tile_window(Index size, Index top = 0, Index left = 0) {
  return {{1, 1, size, size}, {1, 1, kTile, kTile}, {0, 0, top, left}, {1, 1, 1, 1}};
}

inline Box tiles_of(const Images& out) {
  return {{},
          {out.size[kImage], 1, divide_up(out.size[kY], kTile), divide_up(out.size[kX], kTile)}};
}
