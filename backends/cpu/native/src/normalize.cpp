// Scaling the vectors along the middle dimension of (outer, length, inner) to a length of 1.

#include "binding.h"
#include "maths_basic.h"
#include "piece.h"

namespace {

using Values = Dense<const float>;

// Calls body(piece) in parallel. A piece is one contiguous vector, or has a vector in each lane, and
// its `channel` is the number of its first vector.
template <typename Body>
void for_each_piece(const Values& x, const Body& body) {
  const Index length = x.size(1), inner = x.size(2), each = divide_up(inner, kLanes);
  parallel_for(x.size(0) * each, 2 * length * lanes_of(inner), [&](Index begin, Index end) {
    for (Index number = begin; number < end; ++number) {
      const Index outer = number / each, place = number % each * kLanes;
      const Index start = outer * length * inner + place, vector = outer * inner + place;
      const int lanes = lanes_of(inner - place);
      body(inner == 1 ? Piece{start, 1, length, length, vector, 1}
                      : Piece{start, length, inner, lanes, vector, lanes});
    }
  });
}

// Sums a few rows at a time, so that the error does not grow with their number.
template <typename Term>
ALWAYS_INLINE Vec long_sum(Piece piece, const Term& term) {
  constexpr Index kRows = 128;
  Doubles total = {};
  for (Index left = piece.rows; left > 0; left -= kRows, piece.start += kRows * piece.pitch) {
    piece.rows = smaller(left, kRows);
    total += __builtin_convertvector(piece.sum(term), Doubles);
  }
  return __builtin_convertvector(total, Vec);
}

bool normalize(Values x, double eps, Dense<float> out, Dense<float> norms) {
  for_each_piece(x, [&, from = x.data, to = out.data](const Piece piece) {
    const Vec norm = sqrt(long_sum(piece, [=](Index at, int lanes) INLINED {
      const Vec value = load(from + at, lanes);
      return value * value;
    }));
    store(norms.data + piece.channel, norm, piece.lanes);
    const Vec divisor = maximum(norm, constant(eps));
    piece.for_each([=](Index at, int lanes) INLINED {
      store(to + at, load(from + at, lanes) / divisor, lanes);
    });
  });
  return true;
}

bool normalize_backward(Values grad, Values x, Values norms, double eps, Dense<float> x_grad) {
  for_each_piece(x, [&, from = x.data, grads = grad.data, to = x_grad.data](const Piece piece) {
    const Vec norm = piece.read(norms.data + piece.channel);
    const Vec scale = 1.0f / maximum(norm, constant(eps));
    const Vec along = long_sum(piece, [=](Index at, int lanes) INLINED {
      return load(grads + at, lanes) * (load(from + at, lanes) * scale);
    });
    const Vec slope = select(norm < float(eps), Vec{}, along * scale);
    piece.for_each([=](Index at, int lanes) INLINED {
      store(to + at, (load(grads + at, lanes) - load(from + at, lanes) * slope) * scale, lanes);
    });
  });
  return true;
}

}  // namespace

EXPORT_KERNELS(KERNEL(normalize), KERNEL(normalize_backward))
