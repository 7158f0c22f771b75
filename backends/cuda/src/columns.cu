// Between channels-last images and a matrix that has a row for each place of a window.
// A row holds, for each group, every channel of every tap, and then zeros up to a whole pack.

#include "windows.cuh"

// Fills `rows` rows, for the places from `first` on. A thread has one pack in each of kRows rows,
// and reads it in runs of kRun channels.
template <typename T, int kRun, int kRows, int kWords>
KERNEL void to_columns(const T* __restrict__ x, const Array<Index, 5>& strides,
                       T* __restrict__ columns, int first, int rows,
                       const Array<unsigned, kWords>& geometry,
                       const Array<unsigned, 3>& group_count,
                       const Array<unsigned, 3>& channels_per_group,
                       const Array<unsigned, 3>& packs_per_group) {
  constexpr int kWidth = 16 / sizeof(T);
  using Run = typename packs::Piece<kRun * sizeof(T)>::Type;
  const auto window = as<Window>(geometry);
  const auto groups = as<Divisor>(group_count), channels = as<Divisor>(channels_per_group),
             packs = as<Divisor>(packs_per_group);
  int rest = thread_number();
  const int pack = packs.peel(rest), group = groups.peel(rest), top = rest * kRows;
  if (top >= rows) return;

  Point starts[kRows];
  Index offsets[kRows];
  UNROLLED for (int row = 0; row < kRows; ++row) {
    starts[row] = window.start_of(window.place_at(first + min(top + row, rows - 1)));
    offsets[row] = offset_of(starts[row], strides);
  }
  packs::Pack<Run, kWidth / kRun> gathered[kRows];
  UNROLLED for (int run = 0; run < kWidth / kRun; ++run) {
    int flat_tap = pack * kWidth + run * kRun;
    const int channel = group * channels + channels.peel(flat_tap);
    const Point tap = window.tap_at(flat_tap);
    const T* source = x + offset_of(window.under({}, tap), strides) + channel * strides[4];
    UNROLLED for (int row = 0; row < kRows; ++row) {
      const bool is_data = tap.image == 0 && window.has(window.under(starts[row], tap));
      gathered[row].elements[run] =
          is_data ? *reinterpret_cast<const Run*>(source + offsets[row]) : Run{};
    }
  }
  UNROLLED for (int row = 0; row < kRows; ++row) {
    const Index place = (Index{top + row} * groups + group) * packs + pack;
    if (top + row < rows) reinterpret_cast<uint4*>(columns)[place] = gathered[row].pieces[0];
  }
}

// Gives each pixel from `first_pixel` to `end_pixel` the sum of what the rows hold for it. Those
// before `first_new_pixel` already have the sum of earlier rows.
template <typename T, int kWidth, int kWords>
KERNEL void from_columns(const T* __restrict__ columns, Updated<T>* __restrict__ x, int first,
                         int rows, int first_pixel, int first_new_pixel, int end_pixel,
                         const Array<unsigned, kWords>& geometry, int groups,
                         const Array<unsigned, 3>& channels_per_group, int depth) {
  const auto window = as<Window>(geometry);
  const auto channels = as<Divisor>(channels_per_group);
  const int packs = groups * channels / kWidth;
  const Index flat = first_pixel + thread_number() / packs;
  if (flat >= end_pixel) return;

  const int offset = (thread_number() - (flat - first_pixel) * packs) * kWidth;
  int group = offset;
  const int channel = channels.peel(group);
  const Point pixel = window.pixel_at(flat);
  const int image_row = pixel.image * window.places() - first;
  T* target = x + flat * packs * kWidth + offset;
  auto total = flat < first_new_pixel ? load<kWidth>(target) : repeated<kWidth>(Wide<T>(0));
  window.each_place(pixel, [&](int tap, int place) {
    const int row = image_row + place;
    if (row < 0 || row >= rows) return;
    const Index start = (Index{row} * groups + group) * depth;
    const auto part = load<kWidth>(columns + start + tap * channels + channel);
    UNROLLED for (int lane = 0; lane < kWidth; ++lane) total[lane] += part[lane];
  });
  store(target, total);
}
