// Means and variances in one pass, by the updates of Welford and Chan.
#pragma once

#include "teams.cuh"

// The threads of a block that stand kLanes apart, and so work on the same columns of a matrix.
template <int kLanes, int kThreads>
struct Column {
  // Gives each of them the same sum. Every thread of the block must make the call.
  template <int kWidth>
  static DEVICE Array<float, kWidth> sum(Array<float, kWidth> values) {
    UNROLLED for (int distance = kWarp / 2; distance >= kLanes; distance /= 2) {
      UNROLLED for (int lane = 0; lane < kWidth; ++lane) {
        values[lane] += __shfl_xor_sync(kWholeWarp, values[lane], distance);
      }
    }
    constexpr int kStep = kLanes > kWarp ? kLanes : kWarp;
    if constexpr (kStep < kThreads) {
      __shared__ float handed[kWidth][kThreads];
      __syncthreads();  // The last call's values may still be in use.
      UNROLLED for (int lane = 0; lane < kWidth; ++lane) handed[lane][threadIdx.x] = values[lane];
      __syncthreads();
      UNROLLED for (int lane = 0; lane < kWidth; ++lane) {
        const float* column = handed[lane] + threadIdx.x % kStep;
        values[lane] = column[0];
        UNROLLED for (int other = kStep; other < kThreads; other += kStep) {
          values[lane] += column[other];
        }
      }
    }
    return values;
  }
};

// What is known of some of the values of a set. They are taken relative to a pivot, which is one of
// the set, so that a large mean costs no precision and constant data is centred exactly.
struct Moments {
  float pivot;
  float count = 0;
  float offset = 0;  // Their mean, less the pivot.
  float spread = 0;  // Their squared distances from that mean, over the size of the whole set.

  // `each` is one over that size. Squares are scaled as they come, as their sum could overflow.
  template <int kWidth>
  DEVICE void add(Array<float, kWidth> values, float each) {
    UNROLLED for (int lane = 0; lane < kWidth; ++lane) values[lane] -= pivot;
    const float mean = sum_of(values) * (1.0f / kWidth);
    if constexpr (kWidth > 1) {
      UNROLLED for (int lane = 0; lane < kWidth; ++lane) {
        spread += (values[lane] - mean) * each * (values[lane] - mean);
      }
    }
    const float share = __fdividef(kWidth, count + kWidth), gap = mean - offset;
    spread += gap * (count * share * each) * gap;
    offset += gap * share;
    count += kWidth;
  }

  // Their part of the spread of a larger set, given that set's offset.
  DEVICE float spread_about(float wider, float each) const {
    return spread + (offset - wider) * (count * each) * (offset - wider);
  }

  // Merges those of a team, which have one pivot and `total` values between them.
  template <int kTeam>
  DEVICE Moments of_team(float total, float each) const {
    const float wider = team_sum<kTeam>(offset * (count / total));
    return {pivot, total, wider, team_sum<kTeam>(spread_about(wider, each))};
  }
};
