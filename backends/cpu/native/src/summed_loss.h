// A loss of each element and its target, summed.
//
// A Loss has three functions of the two: its `value`, its `slope` and its `target_slope`.
#pragma once

#include "array.h"
#include "simd.h"

template <typename Loss>
bool summed_loss(Dense<const float> x, Dense<const float> target, double scale, Dense<float> out) {
  const Index parts = threads_for(x.count());
  const Scratch<float> sums(parts);
  run_parts(parts, x.count(), [&](Index part, Index begin, Index end) {
    sums[part] = sum_row(end - begin, [&](Index at, int lanes) INLINED {
      return Loss::value(load(x.data + begin + at, lanes), load(target.data + begin + at, lanes));
    });
  });
  double total = 0;
  for (Index part = 0; part < parts; ++part) total += sums[part];
  *out.data = total * scale;
  return true;
}

template <typename Loss>
bool summed_loss_backward(Dense<const float> grad, Dense<const float> x, Dense<const float> target,
                          double scale, Optional<float> x_grad, Optional<float> target_grad) {
  const float factor = scale * *grad.data;
  const auto write = [&](float* to, const auto& slope) {
    parallel_for(x.count(), 1, [&](Index begin, Index end) {
      const float *const xs = x.data + begin, *const ys = target.data + begin;
      for_each_vector(end - begin, [=](Index at, int lanes) INLINED {
        store(to + begin + at, slope(load(xs + at, lanes), load(ys + at, lanes)) * factor, lanes);
      });
    });
  };
  if (x_grad) write(x_grad.data, [](Vec x, Vec y) INLINED { return Loss::slope(x, y); });
  if (target_grad) {
    write(target_grad.data, [](Vec x, Vec y) INLINED { return Loss::target_slope(x, y); });
  }
  return true;
}
