// Measuring, clipping and unscaling all of a model's gradients.

#include "lists.cuh"
#include "teams.cuh"

// Rarely needed, and slow to compile once for each lane of a pack.
template <typename T>
__device__ __noinline__ T raised(T x, T power) {
  return power == 1 ? x : pow(x, power);
}

// Leaves each block's sum of magnitudes to the power `order`, or for infinity the largest.
template <typename T, typename Sum, int kSlots, int kPiece, int kThreads>
KERNEL void partial_norms(const Array<const T*, kSlots>& grads, const Array<Index, kSlots>& sizes,
                          const Array<int, kSlots>& ends, Sum* partials, Setting order) {
  const Piece<kPiece, kThreads> piece(sizes, ends);
  const T* grad = piece.in(grads);
  const auto reduce = [&](auto term, auto combine) {
    Wide<T> total = 0;
    const auto take = [&](auto lanes, int place) {
      constexpr int kWidth = decltype(lanes)::value;
      const auto values = load<kWidth>(grad + place);
      UNROLLED for (int lane = 0; lane < kWidth; ++lane) total = combine(total, term(values[lane]));
    };
    piece.for_each_pack(take, grad);
    total = team_reduce<kThreads>(total, combine);
    if (threadIdx.x == 0) partials[blockIdx.x] = total;
  };

  const Wide<T> power = order.read();
  if (power == 2) {
    reduce([](Wide<T> x) { return x * x; }, Add{});
  } else if (power == infinity()) {
    reduce([](Wide<T> x) { return fabs(x); }, Larger{});
  } else {
    reduce([=](Wide<T> x) { return raised(fabs(x), power); }, Add{});
  }
}

// One block, so the order of the sum never varies.
template <typename Sum, int kThreads>
KERNEL void total_norm(const Sum* partials, int count, Sum* norm, Setting order) {
  const Sum power = order.read();
  const auto combine = [=](Sum x, Sum y) {
    return power == infinity() ? maximum(x, y) : x + y;
  };
  Sum total = 0;
  for (int place = threadIdx.x; place < count; place += kThreads) {
    total = combine(total, partials[place]);
  }
  total = team_reduce<kThreads>(total, combine);
  if (threadIdx.x != 0) return;
  *norm = power == 2 ? sqrt(total) : power == infinity() ? total : raised(total, 1 / power);
}

// Multiplies the thread's share of a piece, and tells whether it is all finite afterwards.
template <typename T, int kPiece, int kThreads>
DEVICE bool multiply(const Piece<kPiece, kThreads>& piece, T* grad, Wide<T> factor) {
  bool is_finite = true;
  const auto scale = [&](auto lanes, int place) {
    constexpr int kWidth = decltype(lanes)::value;
    auto values = load<kWidth>(grad + place);
    UNROLLED for (int lane = 0; lane < kWidth; ++lane) {
      values[lane] *= factor;
      is_finite &= fabs(rounded_to<T>(values[lane])) < infinity();
    }
    store(grad + place, values);
  };
  piece.for_each_pack(scale, grad);
  return is_finite;
}

template <typename T, typename Sum, int kSlots, int kPiece, int kThreads>
KERNEL void clip_to_norm(const Array<Updated<T>*, kSlots>& grads, const Array<Index, kSlots>& sizes,
                         const Array<int, kSlots>& ends, const Sum* norm, Setting max_norm) {
  const Sum factor = Sum(max_norm.read()) / (*norm + Sum(1e-6));
  if (factor >= 1) return;  // A NaN goes on, and spoils every gradient.
  const Piece<kPiece, kThreads> piece(sizes, ends);
  multiply(piece, piece.in(grads), factor);
}

// Every thread that writes `overflow` writes 1, so their order does not matter.
template <typename T, int kSlots, int kPiece, int kThreads>
KERNEL void unscale(const Array<Updated<T>*, kSlots>& grads, const Array<Index, kSlots>& sizes,
                    const Array<int, kSlots>& ends, Updated<float>* overflow, const float* scale) {
  const Piece<kPiece, kThreads> piece(sizes, ends);
  const bool is_finite = multiply(piece, piece.in(grads), 1 / *scale);
  if (!__all_sync(kWholeWarp, is_finite) && threadIdx.x % kWarp == 0) *overflow = 1;
}
