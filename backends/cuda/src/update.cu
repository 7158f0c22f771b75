// An optimizer's update, over many parameters in one launch. The `Rule` that it applies is put
// before this file; see backends/updates.py.
//
// Counters move in a launch of their own, since the blocks of an update run in no set order.

#include "errors.cuh"
#include "lists.cuh"

// `overflow` is a GradScaler's verdict on the gradients, or null.
DEVICE bool must_skip(const float* overflow, Errors errors) {
  return errors.are_pending() || (overflow && *overflow != 0);
}

// One thread for each parameter, whose counters are adjacent in the list.
template <int kPointers, int kSettings, int kThreads>
KERNEL void prepare_update(const Array<Updated<float>*, kPointers>& counters, double* coefficients,
                           int rows, const Array<Setting, kSettings>& settings,
                           const float* overflow, Errors errors) {
  const int row = threadIdx.x, first = row * Rule::kCounters;
  if (row >= rows || must_skip(overflow, errors)) return;
  double numbers[kSettings], counts[Rule::kCounters + 1];
  UNROLLED for (int each = 0; each < kSettings; ++each) numbers[each] = settings[each].read();
  UNROLLED for (int each = 0; each < Rule::kCounters; ++each) {
    counts[each] = *counters[first + each];
  }
  Rule::prepare(numbers, counts, coefficients + row * Rule::kCoefficients);
  UNROLLED for (int each = 0; each < Rule::kCounters; ++each) {
    *counters[first + each] = counts[each];
  }
}

// The lists of the buffers that the rule lacks are empty. With no counters, all the parameters have
// the same coefficients.
template <typename T, int kSlots, int kPiece, int kThreads>
KERNEL void apply_update(const Array<Updated<T>*, kSlots>& params,
                         const Array<Updated<T>*, kSlots>& first,
                         const Array<Updated<T>*, kSlots>& second,
                         const Array<Updated<T>*, kSlots>& third,
                         const Array<const T*, kSlots>& grads, const Array<Index, kSlots>& sizes,
                         const Array<int, kSlots>& ends, const double* coefficients,
                         const float* overflow, Errors errors) {
  if (must_skip(overflow, errors)) return;
  constexpr int kColumns = 1 + Rule::kBuffers;
  const Piece<kPiece, kThreads> piece(sizes, ends);
  T* const columns[] = {piece.in(params), piece.in(first), piece.in(second), piece.in(third)};
  const T* grad = piece.in(grads);
  const double* own = coefficients + (Rule::kCounters ? piece.slot() * Rule::kCoefficients : 0);
  Wide<T> c[Rule::kCoefficients];
  UNROLLED for (int each = 0; each < Rule::kCoefficients; ++each) c[each] = own[each];

  const auto update = [&](auto lanes, int place) {
    constexpr int kWidth = decltype(lanes)::value;
    auto slopes = load<kWidth>(grad + place);
    decltype(slopes) packs[kColumns];
    UNROLLED for (int each = 0; each < kColumns; ++each) {
      packs[each] = load<kWidth>(columns[each] + place);
    }
    UNROLLED for (int lane = 0; lane < kWidth; ++lane) {
      Wide<T> x[kColumns];
      UNROLLED for (int each = 0; each < kColumns; ++each) x[each] = packs[each][lane];
      Rule::apply(x, slopes[lane], c);
      UNROLLED for (int each = 0; each < kColumns; ++each) packs[each][lane] = x[each];
    }
    UNROLLED for (int each = 0; each < kColumns; ++each) store(columns[each] + place, packs[each]);
  };
  piece.for_each_pack(update, columns[0], columns[1], columns[2], columns[3], grad);
}
