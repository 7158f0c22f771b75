// The mean and variance of each channel, or of each group of channels. Either of the first two
// kernels reads the data once and leaves the Moments of its parts, which the third merges. No part
// may be empty.

#include "moments.cuh"

constexpr int kFields = sizeof(Moments) / sizeof(float);

DEVICE void store_part(float* parts, Index number, const Moments& part) {
  store(parts + number * kFields,
        Array<float, kFields>{part.pivot, part.count, part.offset, part.spread});
}

DEVICE Moments load_part(const float* parts, Index number) {
  const auto fields = load<kFields>(parts + number * kFields);
  return {fields[0], fields[1], fields[2], fields[3]};
}

// x is (images, channels, places), and parts is (channels, gridDim.y).
template <typename T, int kTeam, int kWidth>
KERNEL void moments_of_planes(const T* x, float* parts, Index images, Index channels, Index places,
                              float each) {
  const Index channel = thread_number() / kTeam;
  const bool has_channel = channel < channels;
  x += has_channel ? channel * places : 0;
  Moments own{widen(*x)};

  // The channel's planes are walked as one sequence, with a carry in place of a division.
  const Index first = (Index{blockIdx.y} * kTeam + threadIdx.x % kTeam) * kWidth;
  const Index step = Index{gridDim.y} * kTeam * kWidth, end = has_channel ? images * places : 0;
  const Index between_planes = (channels - 1) * places, advance = step % places;
  const Index stride = step + step / places * between_planes;
  const int steps = (end - first + step - 1) / step;
  Index place = first % places, at = first + first / places * between_planes;
#pragma unroll 4
  for (int done = 0; done < steps; ++done) {
    own.add(load<kWidth>(x + at), each);
    const bool carries = place + advance >= places;
    place += advance - (carries ? places : 0);
    at += stride + (carries ? between_planes : 0);
  }
  const Moments part = own.of_team<kTeam>(team_sum<kTeam>(own.count), each);
  if (has_channel && threadIdx.x % kTeam == 0) {
    store_part(parts, channel * gridDim.y + blockIdx.y, part);
  }
}

// x is (matrices, rows, channels), and parts is (matrices, channels, gridDim.y).
template <typename T, int kLanes, int kWidth, int kThreads>
KERNEL void moments_of_columns(const T* x, float* parts, Index rows, int channels, float each) {
  using Alike = Column<kLanes, kThreads>;
  constexpr int kRows = kThreads / kLanes;
  const int blocks_across = (channels - 1) / (kLanes * kWidth) + 1;
  const Index matrix = blockIdx.x / blocks_across;
  const int channel = (blockIdx.x % blocks_across * kLanes + threadIdx.x % kLanes) * kWidth;
  const bool has_channel = channel < channels;
  x += matrix * rows * channels + (has_channel ? channel : 0);
  const auto pivots = load<kWidth>(x);
  Array<Moments, kWidth> own;
  UNROLLED for (int lane = 0; lane < kWidth; ++lane) own[lane].pivot = pivots[lane];

  const int first = blockIdx.y * kRows + threadIdx.x / kLanes, step = gridDim.y * kRows;
  const int steps = has_channel ? (rows - first + step - 1) / step : 0;
#pragma unroll 4
  for (int done = 0; done < steps; ++done) {
    const auto values = load<kWidth>(x + (first + Index{done} * step) * channels);
    UNROLLED for (int lane = 0; lane < kWidth; ++lane) {
      own[lane].add(repeated<1>(values[lane]), each);
    }
  }

  const float count = Alike::sum(repeated<1>(float(steps)))[0];
  Array<float, kWidth> offsets, spreads;
  UNROLLED for (int lane = 0; lane < kWidth; ++lane) {
    offsets[lane] = own[lane].offset * (steps / count);
  }
  offsets = Alike::sum(offsets);
  UNROLLED for (int lane = 0; lane < kWidth; ++lane) {
    spreads[lane] = own[lane].spread_about(offsets[lane], each);
  }
  spreads = Alike::sum(spreads);
  if (!has_channel || threadIdx.x >= kLanes) return;
  UNROLLED for (int lane = 0; lane < kWidth; ++lane) {
    store_part(parts, (matrix * channels + channel + lane) * gridDim.y + blockIdx.y,
               {pivots[lane], count, offsets[lane], spreads[lane]});
  }
}

// parts is (sets, parts_per_set), and statistics is (2, sets, copies). A warp takes each set.
KERNEL void merge_moments(const float* parts, float* statistics, Index sets, int parts_per_set,
                          int copies, float each) {
  const Index set = thread_number() / kWarp;
  if (set >= sets) return;
  const int member = threadIdx.x % kWarp;
  const float pivot = load_part(parts, set * parts_per_set).pivot;
  const auto part = [&](int number) {
    Moments found = load_part(parts, set * parts_per_set + number);
    found.offset += found.pivot - pivot;
    return found;
  };
  float offset = 0, variance = 0;
  for (int number = member; number < parts_per_set; number += kWarp) {
    const Moments found = part(number);
    offset += found.offset * (found.count * each);
  }
  offset = team_sum<kWarp>(offset);
  for (int number = member; number < parts_per_set; number += kWarp) {
    variance += part(number).spread_about(offset, each);
  }
  variance = team_sum<kWarp>(variance);
  for (int copy = member; copy < copies; copy += kWarp) {
    statistics[set * copies + copy] = pivot + offset;
    statistics[(sets + set) * copies + copy] = variance;
  }
}
