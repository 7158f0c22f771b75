// The unit of work of the norms over channels.
#pragma once

#include "simd.h"

// Some rows of one channel, or where inner is 1, of a channel in each lane. Per-channel values are
// vectors either way.
struct Piece {
  Index start, rows, pitch, length, channel;
  int lanes;

  bool is_planar() const { return length > lanes; }
  Index count() const { return is_planar() ? rows * length : rows; }

  Vec read(const float* from) const { return is_planar() ? constant(*from) : load(from, lanes); }

  template <typename Body>
  ALWAYS_INLINE void for_each(const Body& body) const {
    for (Index row = start; row < start + rows * pitch; row += pitch) {
      for_each_vector(length, [&](Index at, int used) INLINED { body(row + at, used); });
    }
  }

  template <typename Term>
  ALWAYS_INLINE Vec sum(const Term& term) const {
    Vec even = {}, odd = {};
    Index row = start;
    const Index end = start + rows * pitch;
    if (!is_planar()) {
      for (; row + pitch < end; row += 2 * pitch) {
        even += term(row, lanes), odd += term(row + pitch, lanes);
      }
      return even + odd + (row < end ? term(row, lanes) : Vec{});
    }
    for (; row < end; row += pitch) {
      even += sum_vectors(
          length, [&](Index at, int used) INLINED { return first(used, term(row + at, used)); });
    }
    return sum_lanes(even);
  }

  // Adds two totals for each lane: of x - origin(lane), and of its square. The squares are found
  // about the piece's own mean, while it is in cache.
  template <typename Origin>
  ALWAYS_INLINE void add_moments(const float* x, const Origin& origin, double* totals) const {
    const Vec pivot = read(x + start);
    const Vec excess = sum([&](Index at, int used) INLINED { return load(x + at, used) - pivot; });
    const Vec shift = excess / float(count());
    const Vec squares = sum([&](Index at, int used) INLINED {
      const Vec centred = load(x + at, used) - pivot - shift;
      return centred * centred;
    });
    for (int lane = 0; lane < lanes; ++lane) {
      const double mean = double(pivot[lane]) - origin(lane) + shift[lane];
      totals[2 * lane] += count() * mean;
      totals[2 * lane + 1] += count() * mean * mean + squares[lane];
    }
  }

  // Adds two totals for each lane: of grad * (x - mean), and of grad.
  ALWAYS_INLINE void add_gradients(const float* grad, const float* x, Vec mean,
                                   double* totals) const {
    const Vec products = sum([&](Index at, int used) INLINED {
      return load(grad + at, used) * (load(x + at, used) - mean);
    });
    const Vec plain = sum([&](Index at, int used) INLINED { return load(grad + at, used); });
    for (int lane = 0; lane < lanes; ++lane) {
      totals[2 * lane] += products[lane], totals[2 * lane + 1] += plain[lane];
    }
  }
};
