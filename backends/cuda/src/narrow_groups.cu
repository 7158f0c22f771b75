// Channels-last convolution whose groups have kIn channels and kOut filters, too few for a product
// of matrices. A thread has kGroups adjacent groups, at one position of kImages images, which share
// its weights and its arithmetic on positions.

#include "windows.cuh"

// `load` and `store` for any count, in the widest packs that divide it.
template <int kCount, typename T>
DEVICE Array<Wide<T>, kCount> load_run(const T* address) {
  constexpr int kWidth = kCount & -kCount;
  Array<Wide<T>, kCount> values;
  UNROLLED for (int start = 0; start < kCount; start += kWidth) {
    const auto pack = load<kWidth>(address + start);
    UNROLLED for (int lane = 0; lane < kWidth; ++lane) values[start + lane] = pack[lane];
  }
  return values;
}

template <typename T, typename Value, int kCount>
DEVICE void store_run(T* address, const Array<Value, kCount>& values) {
  constexpr int kWidth = kCount & -kCount;
  UNROLLED for (int start = 0; start < kCount; start += kWidth) {
    Array<Value, kWidth> pack;
    UNROLLED for (int lane = 0; lane < kWidth; ++lane) pack[lane] = values[start + lane];
    store(address + start, pack);
  }
}

// `weights` is (tap, group, kOut, kIn). With kTransposed, `x` has places and `out` has pixels.
template <typename T, int kGroups, int kIn, int kOut, int kImages, bool kTransposed, int kWords>
KERNEL void convolve_groups(const T* __restrict__ x, const T* __restrict__ weights,
                            const T* __restrict__ bias, T* __restrict__ out, int images,
                            const Array<unsigned, kWords>& geometry,
                            const Array<unsigned, 3>& pack_count) {
  constexpr int kInputs = kGroups * kIn, kOutputs = kGroups * kOut;
  const auto window = as<Window>(geometry);
  const auto packs = as<Divisor>(pack_count);
  const int sources = kTransposed ? window.places() : window.pixels();
  const int targets = kTransposed ? window.pixels() : window.places();
  const Task task(targets, packs);
  const Index first = task.image * kImages;
  if (first >= images) return;

  Array<Wide<T>, kOutputs> totals[kImages];
  totals[0] = bias ? load_run<kOutputs>(bias + task.pack * kOutputs) : Array<Wide<T>, kOutputs>{};
  const T* inputs[kImages];
  UNROLLED for (int image = 0; image < kImages; ++image) {
    totals[image] = totals[0];
    inputs[image] =
        x + (min(first + image, Index{images - 1}) * sources * packs + task.pack) * kInputs;
  }
  const auto add_tap = [&](int tap, int source) {
    const auto w = load_run<kOutputs * kIn>(weights + (tap * packs + task.pack) * kOutputs * kIn);
    UNROLLED for (int image = 0; image < kImages; ++image) {
      const auto values = load_run<kInputs>(inputs[image] + source * packs * kInputs);
      UNROLLED for (int term = 0; term < kOutputs * kIn; ++term) {
        totals[image][term / kIn] += w[term] * values[term / (kOut * kIn) * kIn + term % kIn];
      }
    }
  };
  if constexpr (kTransposed) {
    window.each_place(window.pixel_at(task.position), add_tap);
  } else {
    window.each_pixel(window.place_at(task.position), add_tap);
  }
  UNROLLED for (int image = 0; image < kImages; ++image) {
    const Index pack = ((first + image) * targets + task.position) * packs + task.pack;
    if (first + image < images) store_run(out + pack * kOutputs, totals[image]);
  }
}

// `parts` is (split, tap, group, kOut, kIn). A thread has one tap, and a split has
// `steps_per_split` of the `steps`, each of which is one place in kImages images.
template <typename T, typename Sum, int kGroups, int kIn, int kOut, int kImages, int kWords>
KERNEL void sum_group_gradients(const T* __restrict__ x, const T* __restrict__ grad,
                                Sum* __restrict__ parts, int images, int steps, int steps_per_split,
                                const Array<unsigned, kWords>& geometry,
                                const Array<unsigned, 3>& pack_count) {
  constexpr int kInputs = kGroups * kIn, kOutputs = kGroups * kOut;
  const auto window = as<Window>(geometry);
  const auto packs = as<Divisor>(pack_count);
  const Task task(window.taps(), packs);
  const Index start = task.image * steps_per_split;
  if (start >= steps) return;

  const Point tap = window.tap_at(task.position);
  const int end = min(start + steps_per_split, Index{steps});
  Array<Sum, kOutputs * kIn> totals = {};
  ROLLED for (int step = start; step < end; ++step) {
    const Point place = window.place_at(step), pixel = window.under(window.start_of(place), tap);
    if (!window.has(pixel)) continue;
    UNROLLED for (int nth = 0; nth < kImages; ++nth) {
      const int image = place.image * kImages + nth;
      if (image >= images) break;
      const Index source = image * window.pixels() + window.within_image(pixel);
      const Index target = (image - place.image) * window.places() + step;
      const auto values = load_run<kInputs>(x + (source * packs + task.pack) * kInputs);
      const auto g = load_run<kOutputs>(grad + (target * packs + task.pack) * kOutputs);
      UNROLLED for (int term = 0; term < kOutputs * kIn; ++term) {
        totals[term] += g[term / kIn] * values[term / (kOut * kIn) * kIn + term % kIn];
      }
    }
  }
  store_run(parts + thread_number() * kOutputs * kIn, totals);
}
