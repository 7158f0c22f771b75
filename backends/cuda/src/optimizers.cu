// Optimizer updates, over many parameters in one launch.
//
// Steps are counted by a launch of their own, since the blocks of an update run in no set order.

#include "errors.cuh"
#include "lists.cuh"
#include "maths.cuh"

// `overflow` is a GradScaler's verdict on the gradients, or null.
DEVICE bool must_skip(const float* overflow, Errors errors) {
  return errors.are_pending() || (overflow && *overflow != 0);
}

template <int kThreads>
KERNEL void count_steps(const Array<Updated<float>*, kThreads>& steps, const float* overflow,
                        Errors errors) {
  float* step = steps[threadIdx.x];
  if (step && !must_skip(overflow, errors)) *step += 1;
}

// Without momentum there are no velocities, and without dampening no steps.
template <typename T, int kSlots, int kPiece, int kThreads>
KERNEL void sgd(const Array<Updated<T>*, kSlots>& params,
                const Array<Updated<T>*, kSlots>& velocities, const Array<const T*, kSlots>& grads,
                const Array<const float*, kSlots>& steps, const Array<Index, kSlots>& sizes,
                const Array<int, kSlots>& ends, Setting lr, Setting momentum, Setting dampening,
                Setting decay, bool nesterov, bool maximize, const float* overflow, Errors errors) {
  if (must_skip(overflow, errors)) return;
  const Piece<kPiece, kThreads> piece(sizes, ends);
  T *param = piece.in(params), *velocity = piece.in(velocities);
  const T* grad = piece.in(grads);
  const float* step = steps[piece.slot()];
  const Wide<T> rate = lr.read(), shrink = decay.read(), kept = momentum.read();
  const Wide<T> added = step && *step > 1 ? 1 - dampening.read() : 1;

  const auto update = [&](auto lanes, int place) {
    constexpr int kWidth = decltype(lanes)::value;
    auto values = load<kWidth>(param + place);
    const auto slopes = load<kWidth>(grad + place);
    auto speeds = velocity ? load<kWidth>(velocity + place) : repeated<kWidth>(Wide<T>(0));
    UNROLLED for (int lane = 0; lane < kWidth; ++lane) {
      Wide<T> direction = maximize ? -slopes[lane] : slopes[lane];
      if (shrink != 0) direction += shrink * values[lane];
      if (velocity) {
        speeds[lane] = kept * speeds[lane] + added * direction;
        direction = nesterov ? direction + kept * speeds[lane] : speeds[lane];
      }
      values[lane] -= rate * direction;
    }
    store(param + place, values);
    if (velocity) store(velocity + place, speeds);
  };
  piece.for_each_pack(update, param, velocity, grad);
}

// Also leaves each parameter the factors that unbias its mean and the root of its mean square.
// They need double precision, as 1 - beta^step cancels, so they are worked out only once.
template <int kThreads>
KERNEL void count_adam_steps(const Array<Updated<float>*, kThreads>& steps, double* corrections,
                             Setting beta1, Setting beta2, const float* overflow, Errors errors) {
  float* step = steps[threadIdx.x];
  if (!step) return;
  const float count = *step + 1;
  if (!must_skip(overflow, errors)) *step = count;
  corrections[2 * threadIdx.x] = 1 / (1 - pow(beta1.read(), double{count}));
  corrections[2 * threadIdx.x + 1] = 1 / sqrt(1 - pow(beta2.read(), double{count}));
}

// There are no peaks unless AMSGrad is on.
template <typename T, int kSlots, int kPiece, int kThreads>
KERNEL void adam(const Array<Updated<T>*, kSlots>& params, const Array<Updated<T>*, kSlots>& means,
                 const Array<Updated<T>*, kSlots>& squares, const Array<Updated<T>*, kSlots>& peaks,
                 const Array<const T*, kSlots>& grads, const Array<Index, kSlots>& sizes,
                 const Array<int, kSlots>& ends, const double* corrections, Setting lr,
                 Setting beta1, Setting beta2, Setting eps, Setting decay, bool decoupled,
                 bool maximize, const float* overflow, Errors errors) {
  if (must_skip(overflow, errors)) return;
  const Piece<kPiece, kThreads> piece(sizes, ends);
  T *param = piece.in(params), *mean = piece.in(means);
  T *square = piece.in(squares), *peak = piece.in(peaks);
  const T* grad = piece.in(grads);
  const Wide<T> rate = lr.read() * corrections[2 * piece.slot()];
  const Wide<T> unbias = corrections[2 * piece.slot() + 1], floor = eps.read();
  const Wide<T> kept = decoupled ? 1 - lr.read() * decay.read() : 1;
  const Wide<T> shrink = decoupled ? 0 : decay.read();
  const Wide<T> old1 = beta1.read(), new1 = 1 - beta1.read();
  const Wide<T> old2 = beta2.read(), new2 = 1 - beta2.read();

  const auto update = [&](auto lanes, int place) {
    constexpr int kWidth = decltype(lanes)::value;
    auto values = load<kWidth>(param + place);
    const auto slopes = load<kWidth>(grad + place);
    auto firsts = load<kWidth>(mean + place), seconds = load<kWidth>(square + place);
    auto spreads = peak ? load<kWidth>(peak + place) : repeated<kWidth>(Wide<T>(0));
    UNROLLED for (int lane = 0; lane < kWidth; ++lane) {
      Wide<T> slope = maximize ? -slopes[lane] : slopes[lane];
      if (shrink != 0) slope += shrink * values[lane];
      firsts[lane] = old1 * firsts[lane] + new1 * slope;
      seconds[lane] = old2 * seconds[lane] + new2 * slope * slope;
      spreads[lane] = maximum(seconds[lane], spreads[lane]);
      values[lane] =
          kept * values[lane] - rate * firsts[lane] / (sqrt(spreads[lane]) * unbias + floor);
    }
    store(param + place, values);
    store(mean + place, firsts);
    store(square + place, seconds);
    if (peak) store(peak + place, spreads);
  };
  piece.for_each_pack(update, param, mean, square, peak, grad);
}
