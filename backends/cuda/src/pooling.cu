// Pooling. Forward has a thread for each place, and backward one for each pixel, so none adds to
// what another writes.

#include "windows.cuh"

// The kWidth values that a thread has at each position: adjacent channels of an image, or with
// kPlanar, one element from each of as many planes. `images` then counts planes.
template <int kWidth, bool kPlanar>
struct Lanes : Task {
  int packs;
  Index images_left;

  DEVICE Lanes(Index images, int positions, const Divisor& packs)
      : Task(positions, packs),
        packs(packs),
        images_left(images - image * (kPlanar ? kWidth : 1)) {}

  // Returns where the values are, in an array that keeps them adjacent whatever the layout.
  DEVICE Index adjacent(int positions, int at) const {
    return (image * positions * packs + (at * packs + pack)) * kWidth;
  }

  template <typename T>
  DEVICE Array<float, kWidth> read(const T* array, int positions, int at) const {
    if constexpr (!kPlanar) return load<kWidth>(array + adjacent(positions, at));
    Array<float, kWidth> values = {};
    UNROLLED for (int lane = 0; lane < kWidth; ++lane) {
      if (lane < images_left) values[lane] = widen(array[(image * kWidth + lane) * positions + at]);
    }
    return values;
  }

  template <typename T>
  DEVICE void write(T* array, int positions, const Array<float, kWidth>& values) const {
    if constexpr (!kPlanar) return store(array + adjacent(positions, position), values);
    UNROLLED for (int lane = 0; lane < kWidth; ++lane) {
      const Index place = (image * kWidth + lane) * positions + position;
      if (lane < images_left) array[place] = narrow<T>(values[lane]);
    }
  }
};

// `winners` gets the tap of each window's first NaN, or else of its first largest element.
template <typename T, typename Tap, int kWidth, bool kPlanar, int kWords>
KERNEL void max_pool(const T* __restrict__ x, T* __restrict__ out, Tap* __restrict__ winners,
                     Index images, const Array<unsigned, kWords>& geometry,
                     const Array<unsigned, 3>& pack_count) {
  const auto window = as<Window>(geometry);
  const Lanes<kWidth, kPlanar> lanes(images, window.places(), as<Divisor>(pack_count));
  if (lanes.images_left <= 0) return;

  auto best = repeated<kWidth>(-infinity());
  auto taps = repeated<kWidth>(0);
  bool is_first = true;
  window.each_pixel(window.place_at(lanes.position), [&](int tap, int pixel) {
    const auto values = lanes.read(x, window.pixels(), pixel);
    UNROLLED for (int lane = 0; lane < kWidth; ++lane) {
      if (is_first || (!(values[lane] <= best[lane]) && best[lane] == best[lane])) {
        best[lane] = values[lane];
        taps[lane] = tap;
      }
    }
    is_first = false;
  });
  lanes.write(out, window.places(), best);
  store(winners + lanes.adjacent(window.places(), lanes.position), taps);
}

template <typename T, typename Tap, int kWidth, bool kPlanar, int kWords>
KERNEL void max_pool_backward(const T* __restrict__ grad, T* __restrict__ out,
                              const Tap* __restrict__ winners, Index images,
                              const Array<unsigned, kWords>& geometry,
                              const Array<unsigned, 3>& pack_count) {
  const auto window = as<Window>(geometry);
  const Lanes<kWidth, kPlanar> lanes(images, window.pixels(), as<Divisor>(pack_count));
  if (lanes.images_left <= 0) return;

  Array<float, kWidth> totals = {};
  window.each_place(window.pixel_at(lanes.position), [&](int tap, int place) {
    const auto taps = load<kWidth>(winners + lanes.adjacent(window.places(), place));
    const auto g = lanes.read(grad, window.places(), place);
    UNROLLED for (int lane = 0; lane < kWidth; ++lane) {
      if (taps[lane] == tap) totals[lane] += g[lane];
    }
  });
  lanes.write(out, window.pixels(), totals);
}

// An axis whose windows have whatever bounds spread them evenly over the input. It has no taps.
struct AdaptiveAxis : Axis {
  DEVICE int start_of(int place) const { return output.quotient(place * input); }
  DEVICE int end_of(int place) const { return output.quotient((place + 1) * input + output - 1); }
  DEVICE int count_of(int place, bool) const { return end_of(place) - start_of(place); }

  template <typename Visit>
  DEVICE void each_pixel(int place, Visit visit) const {
    ROLLED for (int pixel = start_of(place); pixel < end_of(place); ++pixel) visit(0, pixel);
  }

  template <typename Visit>
  DEVICE void each_place(int pixel, Visit visit) const {
    const int end = input.quotient((pixel + 1) * output + input - 1);
    ROLLED for (int place = input.quotient(pixel * output); place < end; ++place) visit(0, place);
  }
};

struct RegularAxis : Axis {
  DEVICE int count_of(int place, bool counts_padding) const {
    const int start = start_of(place), margin = counts_padding ? padding : 0;
    return min(start + size, input + margin) - max(start, -margin);
  }
};

template <bool kAdaptive>
struct Averaging : WindowOf<RegularAxis> {};
template <>
struct Averaging<true> : WindowOf<AdaptiveAxis> {};

// A `divisor` of 0 stands for the number of elements in each window.
template <typename T, int kWidth, bool kPlanar, bool kAdaptive, bool kBackward, int kWords>
KERNEL void avg_pool(const T* __restrict__ source, T* __restrict__ out, bool counts_padding,
                     float divisor, Index images, const Array<unsigned, kWords>& geometry,
                     const Array<unsigned, 3>& pack_count) {
  const auto window = as<Averaging<kAdaptive>>(geometry);
  const int targets = kBackward ? window.pixels() : window.places();
  const Lanes<kWidth, kPlanar> lanes(images, targets, as<Divisor>(pack_count));
  if (lanes.images_left <= 0) return;

  const auto divisor_of = [&](int place) -> float {
    if (divisor != 0) return divisor;
    const Point at = window.place_at(place);
    return float(window.z.count_of(at.z, counts_padding)) *
           (window.y.count_of(at.y, counts_padding) * window.x.count_of(at.x, counts_padding));
  };
  Array<float, kWidth> totals = {};
  if constexpr (kBackward) {
    window.each_place(window.pixel_at(lanes.position), [&](int, int place) {
      const auto g = lanes.read(source, window.places(), place);
      const float share = 1 / divisor_of(place);
      UNROLLED for (int lane = 0; lane < kWidth; ++lane) totals[lane] += g[lane] * share;
    });
  } else {
    window.each_pixel(window.place_at(lanes.position), [&](int, int pixel) {
      const auto values = lanes.read(source, window.pixels(), pixel);
      UNROLLED for (int lane = 0; lane < kWidth; ++lane) totals[lane] += values[lane];
    });
    const float count = divisor_of(lanes.position);
    UNROLLED for (int lane = 0; lane < kWidth; ++lane) totals[lane] /= count;
  }
  lanes.write(out, targets, totals);
}
