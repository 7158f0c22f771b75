// Sums and extremes. Each line has `length` elements that are `inner` apart.

#include "lines.h"

namespace {

// Combines places, held in the bits of a Vec.
struct Earliest {
  using Total = Vec;
  static constexpr float kNeutral = kInfinity;
  static constexpr Index kLimit = 0x7f800000;  // The bits of kNeutral.
  ALWAYS_INLINE Vec operator()(Vec a, Vec b) const {
    return Vec(Ints(a) < Ints(b) ? Ints(a) : Ints(b));
  }
};

ALWAYS_INLINE Ints attains(Vec x, Vec extreme) { return (x == extreme) | (x != x); }

bool sum(Values x, Index length, Index inner, Results out) {
  Lines(x.count(), length, inner).reduce(Sum{}, out.data, AT(spot) { return spot.of(x.data); });
  return true;
}

void find_extremes(const Lines& lines, const float* x, bool largest, float* out) {
  const auto element = AT(spot) { return spot.of(x); };
  largest ? lines.reduce(Extreme<true>{}, out, element)
          : lines.reduce(Extreme<false>{}, out, element);
}

bool extreme(Values x, Index length, Index inner, bool largest, Results out) {
  find_extremes(Lines(x.count(), length, inner), x.data, largest, out.data);
  return true;
}

// The place of the first NaN, or else of the first extreme.
bool place_of_extreme(Values x, Index length, Index inner, bool largest, Dense<int64_t> out) {
  if (length >= Earliest::kLimit) return false;
  const Lines lines(x.count(), length, inner);
  const Scratch<float> scratch(2 * lines.count());
  float *const extremes = scratch, *const places = extremes + lines.count();
  find_extremes(lines, x.data, largest, extremes);
  lines.reduce(
      Earliest{}, places, AT(spot) {
        const Ints is_chosen = attains(spot.of(x.data), spot.of_line(extremes));
        return select(is_chosen, Vec(spot.places()), constant(Earliest::kNeutral));
      });
  for (Index line = 0; line < lines.count(); ++line) {
    // Another thread's write may leave no element equal to the extreme.
    out.data[line] = smaller<Index>(reinterpret_cast<int32_t*>(places)[line], length - 1);
  }
  return true;
}

// Ties share the gradient.
bool extreme_backward(Values grad, Values x, Values out, Index length, Index inner,
                      Results x_grad) {
  const Lines lines(x.count(), length, inner);
  const Scratch<float> scratch(lines.count());
  float* const shares = scratch;
  const auto chosen = AT(spot) {
    return select(attains(spot.of(x.data), spot.of_line(out.data)), constant(1), Vec{});
  };
  lines.reduce(Sum{}, shares, chosen);
  lines.map_lines(AT(line) { line.set(shares, line.of(grad.data) / line.of(shares)); });
  lines.map(AT(spot) { spot.set(x_grad.data, chosen(spot) * spot.of_line(shares)); });
  return true;
}

}  // namespace

EXPORT_KERNELS(KERNEL(sum), KERNEL(extreme), KERNEL(place_of_extreme), KERNEL(extreme_backward))
