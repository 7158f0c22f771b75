// Reductions over a team: kSize threads that are neighbours in a one-dimensional block.
#pragma once

#include "maths.cuh"

struct Add {
  template <typename T>
  DEVICE T operator()(T x, T y) const {
    return x + y;
  }
};

struct Larger {
  template <typename T>
  DEVICE T operator()(T x, T y) const {
    return maximum(x, y);
  }
};

// Gives each member the same combination of the team's values, in an order that never varies.
// kSize is a power of two or a multiple of 32. Every thread of the block must make the call.
template <int kSize, typename T, typename Combine>
DEVICE T team_reduce(T value, Combine combine) {
  UNROLLED for (int distance = (kSize < kWarp ? kSize : kWarp) / 2; distance > 0; distance /= 2) {
    value = combine(value, __shfl_xor_sync(kWholeWarp, value, distance));
  }
  if constexpr (kSize > kWarp) {
    constexpr int kWarps = kSize / kWarp;
    __shared__ T of_warp[kWarp];
    const int warp = threadIdx.x / kWarp, first = warp - warp % kWarps;
    __syncthreads();  // The last call's values may still be in use.
    if (threadIdx.x % kWarp == 0) of_warp[warp] = value;
    __syncthreads();
    value = of_warp[first];
    UNROLLED for (int other = 1; other < kWarps; ++other) {
      value = combine(value, of_warp[first + other]);
    }
  }
  return value;
}

template <int kSize, typename T>
DEVICE T team_sum(T value) {
  return team_reduce<kSize>(value, Add{});
}

template <int kSize, typename T>
DEVICE T team_max(T value) {
  return team_reduce<kSize>(value, Larger{});
}

template <typename T, int kWidth>
DEVICE T sum_of(const Array<T, kWidth>& values) {
  T total = values[0];
  UNROLLED for (int lane = 1; lane < kWidth; ++lane) total += values[lane];
  return total;
}
