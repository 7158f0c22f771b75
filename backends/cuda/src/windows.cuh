// The geometry of convolution and pooling, always in three dimensions.
// A pixel is a position in the input, a place one in the output, and a tap one in the window.
#pragma once

#include "common.cuh"

#define ROLLED _Pragma("unroll 1")

// Reads a struct from the words that kernels/windows.py lists for it.
template <typename Struct, int kWords>
DEVICE Struct as(const Array<unsigned, kWords>& words) {
  static_assert(sizeof(Struct) == sizeof(words));
  union {
    Array<unsigned, kWords> given;
    Struct members;
  } both = {words};
  return both.members;
}

// A positive number by which any non-negative int is divided in three instructions.
struct Divisor {
  int value;
  unsigned multiplier, shift;

  DEVICE operator int() const { return value; }
  DEVICE int quotient(int x) const { return (__umulhi(x, multiplier) + x) >> shift; }

  // Divides `rest`, and returns the remainder.
  DEVICE int peel(int& rest) const {
    const int whole = rest;
    rest = quotient(whole);
    return whole - rest * value;
  }
};

struct Point {
  int image, z, y, x;
};

// Splits a row-major position. What is left over is the image.
DEVICE Point point_at(int flat, const Divisor& depth, const Divisor& height, const Divisor& width) {
  const int x = width.peel(flat), y = height.peel(flat), z = depth.peel(flat);
  return {flat, z, y, x};
}

template <typename Offset>
DEVICE Offset offset_of(const Point& at, const Array<Offset, 5>& strides) {
  return at.image * strides[0] + at.z * strides[1] + at.y * strides[2] + at.x * strides[3];
}

struct Axis {
  Divisor input, output, size, stride, dilation;
  int padding;
  int period;  // The distance between two places whose windows have a tap on the same pixel.

  DEVICE int start_of(int place) const { return place * stride - padding; }
  DEVICE bool has(int pixel) const { return unsigned(pixel) < unsigned(input); }

  // Calls visit(tap, pixel) for each tap of a place's window that is not on padding.
  template <typename Visit>
  DEVICE void each_pixel(int place, Visit visit) const {
    const int start = start_of(place);
    int tap = start < 0 ? dilation.quotient(dilation - 1 - start) : 0;
    ROLLED for (; tap < size && start + tap * dilation < input; ++tap) {
      visit(tap, start + tap * dilation);
    }
  }

  // Calls visit(tap, place) for each window that has a tap on a pixel.
  template <typename Visit>
  DEVICE void each_place(int pixel, Visit visit) const {
    int place = min(stride.quotient(pixel + padding), output - 1);
    ROLLED while (place >= 0) {
      int tap = pixel - start_of(place);
      const bool is_between_taps = dilation.peel(tap) != 0;
      if (tap >= size) break;
      if (!is_between_taps) visit(tap, place);
      place -= is_between_taps ? 1 : period;
    }
  }
};

template <typename AxisKind>
struct WindowOf {
  AxisKind z, y, x;

  DEVICE int pixels() const { return z.input * y.input * x.input; }
  DEVICE int places() const { return z.output * y.output * x.output; }
  DEVICE int taps() const { return z.size * y.size * x.size; }
  DEVICE Point pixel_at(int flat) const { return point_at(flat, z.input, y.input, x.input); }
  DEVICE Point place_at(int flat) const { return point_at(flat, z.output, y.output, x.output); }
  DEVICE Point tap_at(int flat) const { return point_at(flat, z.size, y.size, x.size); }

  DEVICE Point start_of(const Point& place) const {
    return {place.image, z.start_of(place.z), y.start_of(place.y), x.start_of(place.x)};
  }
  DEVICE Point under(const Point& start, const Point& tap) const {
    return {start.image, start.z + tap.z * z.dilation, start.y + tap.y * y.dilation,
            start.x + tap.x * x.dilation};
  }
  DEVICE bool has(const Point& pixel) const {
    return z.has(pixel.z) & y.has(pixel.y) & x.has(pixel.x);
  }
  DEVICE int within_image(const Point& pixel) const {
    return (pixel.z * y.input + pixel.y) * x.input + pixel.x;
  }

  // As for an axis. The positions that are visited are row-major ones, within one image.
  template <typename Visit>
  DEVICE void each_pixel(const Point& place, Visit visit) const {
    z.each_pixel(place.z, [&](int tap_z, int at_z) {
      y.each_pixel(place.y, [&](int tap_y, int at_y) {
        const int taps = (tap_z * y.size + tap_y) * x.size, row = (at_z * y.input + at_y) * x.input;
        x.each_pixel(place.x, [&](int tap_x, int at_x) { visit(taps + tap_x, row + at_x); });
      });
    });
  }

  template <typename Visit>
  DEVICE void each_place(const Point& pixel, Visit visit) const {
    z.each_place(pixel.z, [&](int tap_z, int at_z) {
      y.each_place(pixel.y, [&](int tap_y, int at_y) {
        const int taps = (tap_z * y.size + tap_y) * x.size;
        const int row = (at_z * y.output + at_y) * x.output;
        x.each_place(pixel.x, [&](int tap_x, int at_x) { visit(taps + tap_x, row + at_x); });
      });
    });
  }
};

using Window = WindowOf<Axis>;

// What a thread has to do, if there is one for each pack of channels at each position of each
// image.
struct Task {
  Index image;
  int position, pack;

  DEVICE Task(int positions, const Divisor& packs) {
    const int per_image = positions * packs;
    image = thread_number() / per_image;
    position = thread_number() - image * per_image;
    pack = packs.peel(position);
  }
};
