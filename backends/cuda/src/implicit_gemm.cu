// Convolution on tensor cores. The matrix of windows is never stored: each tile of it is gathered
// from the channels-last image straight into shared memory. Channels and filters come in eights.

#include "block_product.cuh"
#include "windows.cuh"

constexpr int kLongSide = 128;

// One bit for a tap's position along each axis, so the window's sizes must add up to at most 32.
DEVICE unsigned bits_of(const Window& window, const Point& tap) {
  return 1u << tap.x | (1u << tap.y | 1u << tap.z << window.y.size) << window.x.size;
}

// Returns the bits of all taps that are not on padding.
DEVICE unsigned bits_on_data(const Window& window, const Point& place) {
  const auto along = [](const Axis& axis, int at) {
    unsigned bits = 0;
    axis.each_pixel(at, [&](int tap, int) { bits |= 1u << tap; });
    return bits;
  };
  const unsigned outer = along(window.y, place.y) | along(window.z, place.z) << window.y.size;
  return along(window.x, place.x) | outer << window.x.size;
}

// A block has kLongSide places and kFilters filters. `weights` is (filter, z, y, x, channel):
// either row-major, or with kTransposed a view whose filters are adjacent. `out` has adjacent
// filters.
template <typename T, int kFilters, bool kTransposed, int kStages, int kWords>
KERNEL void convolve_tiles(const T* __restrict__ x, const T* __restrict__ weights,
                           const Array<int, 5>& weight_strides, const T* __restrict__ bias,
                           T* __restrict__ out, const Array<Index, 5>& out_strides, int places,
                           int filters, const Array<unsigned, kWords>& geometry,
                           const Array<unsigned, 3>& channel_count) {
  using Product = BlockProduct<T, kLongSide, kFilters, false, kTransposed, kStages>;
  using Left = typename Product::Left;
  using Right = typename Product::Right;
  static_assert(kLongSide == kProductThreads);
  const auto window = as<Window>(geometry);
  const auto channels = as<Divisor>(channel_count);
  // Blocks that gather the same windows run together, and so share them in L2.
  const unsigned blocks_across = (filters + kFilters - 1) / kFilters;
  const int first_place = blockIdx.x / blocks_across * kLongSide;
  const int first_filter = blockIdx.x % blocks_across * kFilters;

  struct Row {
    unsigned start, bits;  // The pixel of the first tap, which may wrap round, and `bits_on_data`.
  };
  __shared__ Row rows[kLongSide];
  __shared__ Index row_offsets[kLongSide];
  {
    const Point place =
        window.place_at(first_place + min(int(threadIdx.x), places - first_place - 1));
    const unsigned image_start = place.image * window.pixels();
    rows[threadIdx.x] = {image_start + window.within_image(window.start_of(place)),
                         bits_on_data(window, place)};
    row_offsets[threadIdx.x] = offset_of(place, out_strides);
  }
  __syncthreads();
  Row own[Left::kOwnRows];
  UNROLLED for (int nth = 0; nth < Left::kOwnRows; ++nth) own[nth] = rows[Left::row(nth)];

  const auto fetch_windows = [&](int step, const Left& left) {
    int flat_tap = step * kStepDepth + Left::column(0);
    const T* source = x + channels.peel(flat_tap);
    const Point tap = window.tap_at(flat_tap);
    const unsigned shift = window.within_image(window.under({}, tap)), bits = bits_of(window, tap);
    UNROLLED for (int nth = 0; nth < Left::kOwnRows; ++nth) {
      const Word offset = Word{own[nth].start + shift} * unsigned(channels);
      left.fetch(nth, 0, source + offset, tap.image == 0 && (own[nth].bits & bits) == bits);
    }
  };
  const int depth = window.taps() * channels;
  const auto fetch_weights = [&](int step, const Right& right) {
    const int along = step * kStepDepth + (kTransposed ? Right::row(0) : Right::column(0));
    const T* source = weights + along;
    if constexpr (kTransposed) {  // The thread's rows are channels of one tap.
      int flat_tap = along;
      source = weights + channels.peel(flat_tap) * weight_strides[4];
      source += offset_of(window.tap_at(flat_tap), weight_strides);
    }
    UNROLLED for (int down = 0; down < Right::kOwnRows; ++down) {
      UNROLLED for (int across = 0; across < Right::kOwnColumns; ++across) {
        const int filter = first_filter + (kTransposed ? Right::column(across) : Right::row(down));
        const int offset = kTransposed ? down * weight_strides[4] + filter : filter * depth;
        right.fetch(down, across, source + offset, along < depth && filter < filters);
      }
    }
  };
  const Product product((depth + kStepDepth - 1) / kStepDepth,
                        [&](int step, const Left& left, const Right& right) {
                          fetch_windows(step, left);
                          fetch_weights(step, right);
                        });

  // Results pass through shared memory, to be stored in whole chunks. The padding spreads a
  // fragment's eight rows over all banks.
  auto* results = reinterpret_cast<T(*)[kFilters + kChunk]>(staged);
  product.each_pair([&](int row, int column, Array<float, 2> values) {
    if (bias && first_filter + column < filters) {
      const auto added = load<2>(bias + first_filter + column);
      values = {values[0] + added[0], values[1] + added[1]};
    }
    *reinterpret_cast<unsigned*>(&results[row][column]) = pair_of<T>(values[0], values[1]);
  });
  __syncthreads();
  using Own = Share<kLongSide, kFilters>;
  UNROLLED for (int down = 0; down < Own::kOwnRows; ++down) {
    UNROLLED for (int across = 0; across < Own::kOwnColumns; ++across) {
      const int row = Own::row(down), column = Own::column(across);
      if (row >= places - first_place || first_filter + column >= filters) continue;
      *reinterpret_cast<uint4*>(out + row_offsets[row] + first_filter + column) =
          *reinterpret_cast<const uint4*>(&results[row][column]);
    }
  }
}

// `parts` is (split, filter, tap, channel). A block has kFilters filters, kLongSide channels of
// adjacent taps, and the places of split blockIdx.y.
template <typename T, typename Sum, int kFilters, int kStages, int kWords>
KERNEL void sum_tile_gradients(const T* __restrict__ x, const T* __restrict__ grad,
                               Sum* __restrict__ parts, int places, int places_per_split,
                               int filters, const Array<unsigned, kWords>& geometry,
                               const Array<unsigned, 3>& channel_count) {
  using Product = BlockProduct<T, kFilters, kLongSide, true, true, kStages>;
  using Left = typename Product::Left;
  using Right = typename Product::Right;
  const auto window = as<Window>(geometry);
  const auto channels = as<Divisor>(channel_count);
  const unsigned blocks_down = (filters + kFilters - 1) / kFilters;
  const int first_filter = blockIdx.x % blocks_down * kFilters;
  const int first_column = blockIdx.x / blocks_down * kLongSide;
  const int first_place = blockIdx.y * places_per_split;
  const int count = min(places_per_split, places - first_place);

  Point taps[Right::kOwnColumns];
  const T* sources[Right::kOwnColumns];
  UNROLLED for (int across = 0; across < Right::kOwnColumns; ++across) {
    int flat_tap = first_column + Right::column(across);
    sources[across] = x + channels.peel(flat_tap);
    taps[across] = window.tap_at(flat_tap);
  }
  const auto fetch = [&](int step, const Left& left, const Right& right) {
    UNROLLED for (int down = 0; down < Right::kOwnRows; ++down) {
      const int nth = step * kStepDepth + Right::row(down), place = first_place + nth;
      UNROLLED for (int across = 0; across < Left::kOwnColumns; ++across) {
        const int filter = first_filter + Left::column(across);
        const T* source = grad + Index{place} * filters + filter;
        left.fetch(down, across, source, nth < count && filter < filters);
      }
      const Point start = window.start_of(window.place_at(place));
      UNROLLED for (int across = 0; across < Right::kOwnColumns; ++across) {
        const Point pixel = window.under(start, taps[across]);
        const int flat = start.image * window.pixels() + window.within_image(pixel);
        right.fetch(down, across, sources[across] + Index{flat} * channels,
                    nth < count && window.has(pixel));
      }
    }
  };
  const Product product((count + kStepDepth - 1) / kStepDepth, fetch);

  const int columns = window.taps() * channels;
  Sum* corner = parts + (Index{blockIdx.y} * filters + first_filter) * columns + first_column;
  product.each_pair([&](int row, int column, const Array<float, 2>& values) {
    if (first_filter + row < filters && first_column + column < columns) {
      store(corner + row * columns + column, values);
    }
  });
}
