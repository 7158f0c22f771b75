// The binary cross-entropy of raw scores, summed.

#include "binding.h"
#include "maths.h"
#include "summed_loss.h"

namespace {

// The terms of the two classes stay apart, so that nothing cancels where the score is right.
struct Logistic {
  static ALWAYS_INLINE Vec value(Vec x, Vec y) {
    return (1.0f - y) * relu(x) + y * relu(-x) + log1p(exp(-abs(x)));
  }
  static ALWAYS_INLINE Vec slope(Vec x, Vec y) {
    const Vec odds = exp(-abs(x));
    return select(x > 0, (1.0f - y) - y * odds, (1.0f - y) * odds - y) / (1.0f + odds);
  }
  static ALWAYS_INLINE Vec target_slope(Vec x, Vec) { return -x; }
};

constexpr auto logistic_loss = summed_loss<Logistic>;
constexpr auto logistic_loss_backward = summed_loss_backward<Logistic>;

}  // namespace

EXPORT_KERNELS(KERNEL(logistic_loss), KERNEL(logistic_loss_backward))
