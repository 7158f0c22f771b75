// Optimizer updates, clipping and unscaling, over a whole list of tensors in one call.

#include <stdlib.h>

#include "binding.h"
#include "maths.h"

namespace {

using Grads = List<Strided<const float>>;
using Tensors = List<Strided<float>>;

// Whether the elements fill a block of memory, in whatever order.
template <typename T>
bool is_gapless(const Strided<T>& x) {
  Index reach = 1;
  for (int placed = 0; placed < x.ndim; ++placed) {
    for (int dim = 0; dim < x.ndim; ++dim) {
      if (x.size(dim) > 1 && x.stride(dim) == reach) reach *= x.size(dim);
    }
  }
  return reach == x.count() || x.count() == 0;
}

// Whether each of `others` pairs up with its parameter element by element. None at all will do.
template <typename T>
bool laid_out_alike(const Tensors& params, const List<Strided<T>>& others) {
  if (others.count != 0 && others.count != params.count) return false;
  for (Index each = 0; each < others.count; ++each) {
    const Strided<float>& param = params[each];
    const Strided<T>& other = others[each];
    if (other.ndim != param.ndim) return false;
    for (int dim = 0; dim < param.ndim; ++dim) {
      if (other.size(dim) != param.size(dim)) return false;
      if (param.size(dim) > 1 && other.stride(dim) != param.stride(dim)) return false;
    }
  }
  return true;
}

template <typename... Others>
bool can_update(const Tensors& params, const Others&... others) {
  for (Index each = 0; each < params.count; ++each) {
    if (!is_gapless(params[each])) return false;
  }
  return (laid_out_alike(params, others) && ...);
}

// Whether two parameters share memory, as after `a.data = b.data`.
bool any_overlap(const Tensors& params) {
  struct Range {
    const float *start, *end;
  };
  const Scratch<Range> ranges(params.count);
  for (Index each = 0; each < params.count; ++each) {
    ranges[each] = {params[each].data, params[each].data + params[each].count()};
  }
  qsort(ranges, params.count, sizeof(Range), [](const void* a, const void* b) {
    const float* first = static_cast<const Range*>(a)->start;
    const float* second = static_cast<const Range*>(b)->start;
    return (first > second) - (first < second);
  });
  for (Index each = 1; each < params.count; ++each) {
    if (ranges[each].start < ranges[each - 1].end) return true;
  }
  return false;
}

// Calls update(parameter, start, length) for pieces that cover every parameter.
template <typename Update>
void for_each_piece(const Tensors& params, Index work_per_element, const Update& update) {
  Index vectors = 0;
  for (Index each = 0; each < params.count; ++each)
    vectors += divide_up(params[each].count(), kLanes);
  const bool in_order = threads_for(vectors * kLanes * work_per_element) > 1 && any_overlap(params);
  parallel_for(vectors, in_order ? 0 : kLanes * work_per_element, [&](Index begin, Index end) {
    for (Index each = 0, before = 0; each < params.count && before < end; ++each) {
      const Index count = params[each].count();
      const Index start = larger<Index>(begin - before, 0) * kLanes;
      const Index stop = smaller((end - before) * kLanes, count);
      if (start < stop) update(each, start, stop - start);
      before += divide_up(count, kLanes);
    }
  });
}

bool are_numbers(const Tensors& steps) {
  for (Index each = 0; each < steps.count; ++each) {
    if (steps[each].count() != 1) return false;
  }
  return true;
}

// Counts a step and returns true, unless a GradScaler has found that the gradients overflowed.
bool begin_step(const Tensors& steps, const Grads& overflow) {
  if (overflow.count && *overflow[0].data != 0) return false;
  for (Index each = 0; each < steps.count; ++each) *steps[each].data += 1;
  return true;
}

// Without momentum there are no velocities, and without dampening no steps.
bool sgd(Tensors params, Tensors steps, Tensors velocities, Grads grads, Grads overflow, double lr,
         double momentum, double dampening, double decay, bool nesterov, bool maximize) {
  if (!can_update(params, grads, velocities) || !are_numbers(steps)) return false;
  if (!begin_step(steps, overflow)) return true;
  for_each_piece(params, 2, [&](Index each, Index start, Index length) {
    const float* grad = grads[each].data + start;
    float* param = params[each].data + start;
    float* velocity = velocities.count ? velocities[each].data + start : nullptr;
    const float sign = maximize ? -1 : 1, rate = lr, kept = momentum, shrink = decay;
    const float added = steps.count && *steps[each].data > 1 ? 1 - dampening : 1;
    for_each_vector(length, [=](Index at, int lanes) INLINED {
      const Vec value = load(param + at, lanes);
      Vec direction = sign * load(grad + at, lanes);
      if (shrink) direction += shrink * value;
      if (velocity) {
        const Vec moved = kept * load(velocity + at, lanes) + added * direction;
        store(velocity + at, moved, lanes);
        direction = nesterov ? direction + kept * moved : moved;
      }
      store(param + at, value - rate * direction, lanes);
    });
  });
  return true;
}

// `peaks` is empty unless AMSGrad is on.
bool adam(Tensors params, Tensors steps, Tensors means, Tensors squares, Tensors peaks, Grads grads,
          Grads overflow, double lr, double beta1, double beta2, double eps, double decay,
          bool decoupled, bool maximize) {
  if (!can_update(params, grads, means, squares, peaks) || !are_numbers(steps)) return false;
  if (!begin_step(steps, overflow)) return true;
  struct Corrections {
    float step, rate, unbias;
  };
  const auto corrections_at = [&](float step) {
    return Corrections{step, float(lr / (1 - __builtin_pow(beta1, step))),
                       float(1 / __builtin_sqrt(1 - __builtin_pow(beta2, step)))};
  };
  const Corrections usual = corrections_at(steps.count ? *steps[0].data : 1);
  for_each_piece(params, 4, [&](Index each, Index start, Index length) {
    const float* grad = grads[each].data + start;
    float *param = params[each].data + start, *mean = means[each].data + start;
    float* square = squares[each].data + start;
    float* peak = peaks.count ? peaks[each].data + start : nullptr;
    const float step = *steps[each].data;
    const Corrections own = step == usual.step ? usual : corrections_at(step);
    const float rate = own.rate, unbias = own.unbias;
    const float sign = maximize ? -1 : 1, floor = eps;
    const float kept = decoupled ? 1 - lr * decay : 1, shrink = decoupled ? 0 : decay;
    const float old1 = beta1, new1 = 1 - beta1, old2 = beta2, new2 = 1 - beta2;
    for_each_vector(length, [=](Index at, int lanes) INLINED {
      const Vec value = load(param + at, lanes);
      Vec g = sign * load(grad + at, lanes);
      if (shrink) g += shrink * value;
      const Vec moment = old1 * load(mean + at, lanes) + new1 * g;
      Vec spread = old2 * load(square + at, lanes) + new2 * g * g;
      store(mean + at, moment, lanes);
      store(square + at, spread, lanes);
      if (peak) {
        spread = maximum(spread, load(peak + at, lanes));
        store(peak + at, spread, lanes);
      }
      store(param + at, kept * value - rate * moment / (sqrt(spread) * unbias + floor), lanes);
    });
  });
  return true;
}

// Pieces have a fixed length, so the sum does not depend on the number of threads.
bool total_norm(Tensors out, Grads grads, double order) {
  constexpr Index kPiece = 1 << 14;
  if (order != 2) return false;
  Index pieces = 0, elements = 0;
  for (Index each = 0; each < grads.count; ++each) {
    if (!is_gapless(grads[each])) return false;
    pieces += divide_up(grads[each].count(), kPiece);
    elements += grads[each].count();
  }
  const Scratch<float> sums(pieces);
  parallel_for(pieces, elements / larger<Index>(pieces, 1), [&](Index begin, Index end) {
    for (Index each = 0, piece = 0; piece < end; ++each) {
      const Index count = grads[each].count();
      for (Index start = 0; start < count && piece < end; start += kPiece, ++piece) {
        if (piece < begin) continue;
        const float* grad = grads[each].data + start;
        sums[piece] = sum_row(smaller(count - start, kPiece), [=](Index at, int lanes) INLINED {
          const Vec value = load(grad + at, lanes);
          return value * value;
        });
      }
    }
  });
  double total = 0;
  for (Index piece = 0; piece < pieces; ++piece) total += sums[piece];
  *out[0].data = __builtin_sqrtf(total);
  return true;
}

// Multiplies every element, and tells whether all are finite afterwards.
bool multiply(const Tensors& grads, float factor) {
  bool are_finite = true;
  for_each_piece(grads, 1, [&](Index each, Index start, Index length) {
    float* grad = grads[each].data + start;
    Vec poison = {};  // x * 0 is NaN unless x is finite.
    for_each_vector(length, [&](Index at, int lanes) INLINED {
      const Vec value = load(grad + at, lanes) * factor;
      store(grad + at, value, lanes);
      poison += value * 0;
    });
    if (sum_lanes(poison)[0] != 0) __atomic_store_n(&are_finite, false, __ATOMIC_RELAXED);
  });
  return are_finite;
}

bool clip_to_norm(Tensors grads, Grads norm, double max_norm) {
  if (!can_update(grads)) return false;
  const float factor = float(max_norm) / (*norm[0].data + 1e-6f);
  if (!(factor >= 1)) multiply(grads, factor);  // A NaN spoils every gradient.
  return true;
}

bool unscale(Tensors grads, Tensors overflow, Grads scale) {
  if (!can_update(grads)) return false;
  if (!multiply(grads, 1 / *scale[0].data)) *overflow[0].data = 1;
  return true;
}

}  // namespace

EXPORT_KERNELS(KERNEL(sgd), KERNEL(adam), KERNEL(total_norm), KERNEL(clip_to_norm), KERNEL(unscale))
