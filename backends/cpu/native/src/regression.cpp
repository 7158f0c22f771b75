// The squared and the absolute error, summed.

#include "binding.h"
#include "maths_basic.h"
#include "summed_loss.h"

namespace {

struct Squared {
  static ALWAYS_INLINE Vec value(Vec x, Vec y) { return (x - y) * (x - y); }
  static ALWAYS_INLINE Vec slope(Vec x, Vec y) { return 2.0f * (x - y); }
  static ALWAYS_INLINE Vec target_slope(Vec x, Vec y) { return slope(y, x); }
};

struct Absolute {
  static ALWAYS_INLINE Vec value(Vec x, Vec y) { return abs(x - y); }
  static ALWAYS_INLINE Vec slope(Vec x, Vec y) { return sign(x - y); }
  static ALWAYS_INLINE Vec target_slope(Vec x, Vec y) { return slope(y, x); }
};

constexpr auto squared_error = summed_loss<Squared>, absolute_error = summed_loss<Absolute>;
constexpr auto squared_error_backward = summed_loss_backward<Squared>;
constexpr auto absolute_error_backward = summed_loss_backward<Absolute>;

}  // namespace

EXPORT_KERNELS(KERNEL(squared_error), KERNEL(squared_error_backward), KERNEL(absolute_error),
               KERNEL(absolute_error_backward))
