// Sampling images at the points of a grid, in two or three dimensions. Each lane is a point.

#include "binding.h"
#include "copies.h"
#include "maths_basic.h"

namespace {

enum Padding { kZeros, kBorder, kReflection };

// A value, and its derivative by a coordinate of the grid.
struct Sloped {
  Vec value, slope;
};

struct Axis {
  float length;
  Padding padding;
  bool align_corners;

  Sloped position(Vec coordinate) const {
    const float scale = (length - align_corners) / 2;
    Vec stretched = (coordinate + 1) * scale;
    asm("" : "+m"(stretched));  // Rounding twice, as the composite does, settles ties alike.
    return {stretched - (align_corners ? 0 : 0.5f), constant(scale)};
  }

  // Moves a position into the image. On its edge and beyond it has no slope.
  Sloped padded(Sloped at) const {
    if (padding == kZeros) return at;
    if (padding == kReflection && length > 1) {
      const float edge = align_corners ? 0 : -0.5f, span = length - align_corners;
      const Vec distance = abs(at.value - edge);
      const Vec phase = distance - floor(distance / (2 * span)) * (2 * span);
      const Ints is_back = phase >= span;
      at = {select(is_back, 2 * span - phase, phase) + edge,
            select(is_back ^ (at.value < edge), -at.slope, at.slope)};
    }
    const Ints is_above = at.value > 0, is_below = at.value < length - 1;
    return {select(is_above, select(is_below, at.value, constant(length - 1)), Vec{}),
            select(is_above & is_below, at.slope, Vec{})};
  }
};

// What a vector of points reads along one axis.
template <int Taps>
struct Reach {
  Ints places[Taps], is_inside[Taps];
  Sloped weights[Taps];

  ALWAYS_INLINE Reach(const Axis& axis, Vec coordinate) {
    Sloped at = axis.position(coordinate);
    if (Taps < 4) at = axis.padded(at);  // Bicubic sampling pads each tap instead.
    const Vec below = Taps == 1 ? rint(at.value) : floor(at.value), t = at.value - below, u = 1 - t;
    if constexpr (Taps == 1) {
      weights[0] = {constant(1), Vec{}};
    } else if constexpr (Taps == 2) {
      weights[0] = {u, -at.slope}, weights[1] = {t, at.slope};
    } else {
      weights[0] = outer_weight(t, u, at.slope), weights[1] = inner_weight(t, at.slope);
      weights[3] = outer_weight(u, t, -at.slope), weights[2] = inner_weight(u, -at.slope);
    }
    UNROLLED for (int tap = 0; tap < Taps; ++tap) {
      Vec place = below + float(tap - (Taps - 1) / 2);
      if (Taps == 4) place = axis.padded({place, Vec{}}).value;
      is_inside[tap] = (place >= 0) & (place < axis.length);
      places[tap] = __builtin_convertvector(select(is_inside[tap], place, Vec{}), Ints);
    }
  }

 private:
  static constexpr float kKeys = -0.75f;  // The free parameter of the cubic.

  static Sloped outer_weight(Vec t, Vec u, Vec slope) {
    return {kKeys * t * u * u, kKeys * u * (u - 2 * t) * slope};
  }

  static Sloped inner_weight(Vec t, Vec slope) {
    return {((kKeys + 2) * t - (kKeys + 3)) * t * t + 1,
            (3 * (kKeys + 2) * t - 2 * (kKeys + 3)) * t * slope};
  }
};

struct Problem {
  const Index* shape;  // Of the images.
  Dense<const float> grid;
  Padding padding;
  bool align_corners;

  Index rank() const { return grid.size(-1); }
  Index channels() const { return shape[1]; }
  Index points() const { return grid.count() / (shape[0] * rank()); }
  Index plane() const { return shape[2] * shape[3] * (rank() == 3 ? shape[4] : 1); }
};

// The pixels that a vector of points reads. Coordinate 0 belongs to the last dimension.
template <int Rank, int Taps>
struct Footprint {
  static constexpr int kCount = Taps * Taps * (Rank == 3 ? Taps : 1);
  alignas(Ints) int32_t offsets[kCount][kLanes];
  Ints is_inside[kCount];
  Vec weights[kCount], slopes[Rank][kCount];

  ALWAYS_INLINE Footprint(const Problem& problem, Index first_point, int lanes) {
    Ints places[kCount] = {};
    is_inside[0] = ~Ints{}, weights[0] = constant(1);
    int count = 1;
    UNROLLED for (int axis = Rank - 1; axis >= 0; --axis, count *= Taps) {
      const int32_t length = problem.shape[Rank + 1 - axis];
      const Reach<Taps> reach(
          {float(length), problem.padding, problem.align_corners},
          load_strided(problem.grid.data + first_point * Rank + axis, Rank, lanes));
      // Each pixel so far becomes `Taps`. Going backwards reads it before it is overwritten.
      UNROLLED for (int pixel = count * Taps - 1; pixel >= 0; --pixel) {
        const int old = pixel / Taps, tap = pixel % Taps;
        const Sloped weight = reach.weights[tap];
        places[pixel] = places[old] * length + reach.places[tap];
        is_inside[pixel] = is_inside[old] & reach.is_inside[tap];
        for (int done = axis + 1; done < Rank; ++done) {
          slopes[done][pixel] = slopes[done][old] * weight.value;
        }
        slopes[axis][pixel] = weights[old] * weight.slope;
        weights[pixel] = weights[old] * weight.value;
      }
    }
    __builtin_memcpy(offsets, places, sizeof(places));
  }

  ALWAYS_INLINE Vec read(const float* plane, int pixel) const {
    return select(is_inside[pixel], gathered(plane, offsets[pixel], kEachLane), Vec{});
  }

  ALWAYS_INLINE void add(float* plane, int pixel, Vec grad) const {
    alignas(Vec) float shares[kLanes];
    store(shares, select(is_inside[pixel], grad * weights[pixel], Vec{}));
    UNROLLED for (int lane = 0; lane < kLanes; ++lane) plane[offsets[pixel][lane]] += shares[lane];
  }

 private:
  template <int... Lane>
  static ALWAYS_INLINE Vec gathered(const float* from, const int32_t* at, Sequence<Lane...>) {
    return Vec{from[at[Lane]]...};
  }
};

template <typename Body>
void with_footprint(Index rank, Index taps, const Body& body) {
  if (taps == 4) return body(Constant<2>{}, Constant<4>{});
  with_constant<2>(taps, [&](auto count) {
    rank == 2 ? body(Constant<2>{}, count) : body(Constant<3>{}, count);
  });
}

bool sample(Dense<const float> x, Dense<const float> grid, Dense<float> out, Index taps,
            Index padding, bool align_corners) {
  const Problem problem = {x.shape, grid, Padding(padding), align_corners};
  const Index channels = problem.channels(), points = problem.points(), plane = problem.plane();
  const Index vectors = divide_up(points, kLanes);
  with_footprint(problem.rank(), taps, [&](auto rank, auto count) {
    using Pixels = Footprint<rank.value, count.value>;
    const Index work = (channels + 2) * Pixels::kCount * kLanes;
    parallel_for(x.size(0) * vectors, work, [&](Index begin, Index end) {
      for (Index task = begin; task < end; ++task) {
        const Index image = task / vectors, start = task % vectors * kLanes;
        const int lanes = lanes_of(points - start);
        const Pixels pixels(problem, image * points + start, lanes);
        for (Index each = image * channels; each < (image + 1) * channels; ++each) {
          Vec sum = {};
          NOT_UNROLLED for (int pixel = 0; pixel < Pixels::kCount; ++pixel) {
            sum += pixels.weights[pixel] * pixels.read(x.data + each * plane, pixel);
          }
          store(out.data + each * points + start, sum, lanes);
        }
      }
    });
  });
  return true;
}

// `x` is given if `grid_grad` is. One task has a whole image, so sums are always in one order.
bool sample_backward(Dense<const float> grad, Optional<const float> x, Dense<const float> grid,
                     Optional<float> x_grad, Optional<float> grid_grad, Index taps, Index padding,
                     bool align_corners) {
  const Problem problem = {x ? x.shape : x_grad.shape, grid, Padding(padding), align_corners};
  const Index channels = problem.channels(), points = problem.points(), plane = problem.plane();
  with_footprint(problem.rank(), taps, [&](auto rank, auto count) {
    using Pixels = Footprint<rank.value, count.value>;
    const auto pull_back = [&](Index image, Index start, int lanes) {
      const Pixels pixels(problem, image * points + start, lanes);
      Vec products[Pixels::kCount] = {};  // Of each pixel with the gradient, over the channels.
      for (Index each = image * channels; each < (image + 1) * channels; ++each) {
        const Vec share = load(grad.data + each * points + start, lanes);
        NOT_UNROLLED for (int pixel = 0; pixel < Pixels::kCount; ++pixel) {
          if (x_grad) pixels.add(x_grad.data + each * plane, pixel, share);
          if (grid_grad) products[pixel] += share * pixels.read(x.data + each * plane, pixel);
        }
      }
      for (int axis = 0; grid_grad && axis < rank.value; ++axis) {
        Vec sum = {};
        for (int pixel = 0; count.value > 1 && pixel < Pixels::kCount; ++pixel) {
          sum += products[pixel] * pixels.slopes[axis][pixel];
        }
        float* const to = grid_grad.data + (image * points + start) * rank.value + axis;
        for (int lane = 0; lane < lanes; ++lane) to[lane * rank.value] = sum[lane];
      }
    };
    const Index work = (channels + 2) * Pixels::kCount * points;
    parallel_for(grid.size(0), work, [&](Index begin, Index end) {
      for (Index image = begin; image < end; ++image) {
        if (x_grad) fill(x_grad.data + image * channels * plane, channels * plane, 0);
        for (Index start = 0; start < points; start += kLanes) {
          pull_back(image, start, lanes_of(points - start));
        }
      }
    });
  });
  return true;
}

}  // namespace

EXPORT_KERNELS(KERNEL(sample), KERNEL(sample_backward))
