// Optimizer updates, clipping and unscaling, over a whole list of tensors in one call.

#include <stdlib.h>

#include "binding.h"
#include "update.h"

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

// Whether each of `others` pairs up with its parameter element by element.
template <typename T>
bool laid_out_alike(const Tensors& params, const List<Strided<T>>& others) {
  if (others.count != params.count) return false;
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

// Calls visit(parameter, start, length) for pieces that cover every parameter.
//
// Each thread takes the same part of every large parameter, as it does in their products. Small
// ones are dealt out whole.
template <typename Visit>
void for_each_piece(const Tensors& params, Index work_per_element, const Visit& visit) {
  constexpr Index kLine = 16, kShortestPiece = 1024;
  Index total = 0;
  for (Index each = 0; each < params.count; ++each) total += params[each].count();
  Index parts = threads_for(total * work_per_element);
  if (parts > 1 && any_overlap(params)) parts = 1;
  run_tasks(parts, [&](Index part) {
    for (Index each = 0, turn = 0; each < params.count; ++each) {
      const Index count = params[each].count();
      const Index pieces = smaller(parts, larger<Index>(count / kShortestPiece, 1));
      const Index own = (part + parts - (pieces < parts ? turn : 0)) % parts;
      const Index length = round_up(divide_up(count, pieces), kLine), start = own * length;
      if (start < count) visit(each, start, smaller(length, count - start));
      turn = (turn + pieces) % parts;
    }
  });
}

bool are_numbers(const Tensors& steps) {
  for (Index each = 0; each < steps.count; ++each) {
    if (steps[each].count() != 1) return false;
  }
  return true;
}

// The `index`th of the lists that were joined into one, each with an item for each of `rows`.
Tensors column(const Tensors& joined, Index index, Index rows) {
  return {joined.items + index * rows, rows};
}

// Moves each parameter's counters on, and leaves it the numbers that its elements need.
void prepare(const Update& rule, const Tensors& counters, Index rows, const double* settings,
             double* coefficients) {
  double before[kMostCounters] = {}, after[kMostCounters] = {};
  for (Index row = 0; row < rows; ++row, coefficients += kMostCoefficients) {
    bool is_as_last = row > 0;  // As it usually is, which spares working out some powers.
    for (int each = 0; each < rule.counters; ++each) {
      const double count = *counters[each * rows + row].data;
      is_as_last = is_as_last && count == before[each];
      before[each] = count;
    }
    if (is_as_last) {
      __builtin_memcpy(coefficients, coefficients - kMostCoefficients,
                       kMostCoefficients * sizeof(double));
    } else {
      __builtin_memcpy(after, before, sizeof after);
      rule.prepare(settings, after, coefficients);
    }
    for (int each = 0; each < rule.counters; ++each)
      *counters[each * rows + row].data = after[each];
  }
}

// `elements` joins the list of parameters and that of each buffer, and `counters` each counter's.
// Nothing changes if a GradScaler has found that the gradients overflowed.
bool optimize(Index address, Tensors elements, Tensors counters, Grads grads, Grads overflow,
              List<double> settings) {
  const Update& rule = *reinterpret_cast<const Update*>(address);
  const Index rows = grads.count;
  const Tensors params = column(elements, 0, rows);
  if (!can_update(params, grads) || !are_numbers(counters)) return false;
  for (int buffer = 1; buffer <= rule.buffers; ++buffer) {
    if (!laid_out_alike(params, column(elements, buffer, rows))) return false;
  }
  if (overflow.count && *overflow[0].data != 0) return true;
  const Scratch<double> coefficients(rows * kMostCoefficients);
  prepare(rule, counters, rows, settings.items, coefficients);
  for_each_piece(params, 2 + rule.buffers, [&](Index row, Index start, Index length) {
    float* columns[1 + kMostBuffers];
    for (int each = 0; each <= rule.buffers; ++each) {
      columns[each] = elements[each * rows + row].data + start;
    }
    rule.apply(columns, grads[row].data + start, length, coefficients + row * kMostCoefficients);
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

EXPORT_KERNELS(KERNEL(optimize), KERNEL(total_norm), KERNEL(clip_to_norm), KERNEL(unscale))
