// Copies between arrays of one shape and any strides.

#include "copies.h"

#include "binding.h"

namespace {

constexpr int kMostDims = 64;
constexpr Index kPieceFloats = 8192;

struct Dim {
  Index size, from_step, to_step;
};

constexpr Index magnitude(Index step) { return step < 0 ? -step : step; }

// Lists dimensions from the target's innermost, merging those that are one run in both arrays.
int list_dims(const Strided<const float>& source, const Strided<float>& target, Dim* dims) {
  int count = 0;
  for (int dim = 0; dim < target.ndim; ++dim) {
    if (target.size(dim) == 1) continue;
    const Dim next = {target.size(dim), source.stride(dim), target.stride(dim)};
    int place = count++;
    for (; place && magnitude(dims[place - 1].to_step) > magnitude(next.to_step); --place) {
      dims[place] = dims[place - 1];
    }
    dims[place] = next;
  }
  int merged = smaller(count, 1);
  for (int place = 1; place < count; ++place) {
    Dim &inner = dims[merged - 1], next = dims[place];
    if (next.from_step == inner.size * inner.from_step &&
        next.to_step == inner.size * inner.to_step) {
      inner.size *= next.size;
    } else {
      dims[merged++] = next;
    }
  }
  for (; merged < 2; ++merged) dims[merged] = {1, 0, 0};
  return merged;
}

bool copy(Strided<const float> source, Strided<float> target) {
  if (target.count() == 0) return true;
  Dim dims[kMostDims];
  const int count = list_dims(source, target, dims);
  // Matrices span the innermost dimension of each array.
  for (int place = 2; place < count; ++place) {
    if (dims[place].from_step != 1 || dims[0].from_step == 1) continue;
    const Dim innermost = dims[place];
    for (int later = place; later > 1; --later) dims[later] = dims[later - 1];
    dims[1] = innermost;
    break;
  }
  const Dim columns = dims[0], rows = dims[1];
  const Index tallest = columns.from_step == 1 ? 1 : smaller<Index>(rows.size, 64);
  const Index width = round_up(even_piece(columns.size, kPieceFloats / tallest), kLanes);
  const Index height = width * kLanes > kPieceFloats && tallest == 1
                           ? larger<Index>(kPieceFloats / width, 1)
                           : round_up(divide_up(kPieceFloats, width), kLanes);
  const Index across = divide_up(columns.size, width), down = divide_up(rows.size, height);
  const Index pieces = target.count() / (rows.size * columns.size) * across * down;
  parallel_for(pieces, divide_up(target.count(), pieces), [&](Index begin, Index end) {
    for (Index piece = begin; piece < end; ++piece) {
      const Index column = piece % across * width, row = piece / across % down * height;
      Plane from = {const_cast<float*>(source.data), rows.from_step, columns.from_step};
      Plane to = {target.data, rows.to_step, columns.to_step};
      from.data = from.at(row, column), to.data = to.at(row, column);
      Index rest = piece / across / down;
      for (int place = 2; place < count; rest /= dims[place++].size) {
        from.data += rest % dims[place].size * dims[place].from_step;
        to.data += rest % dims[place].size * dims[place].to_step;
      }
      copy_matrix(from, to, smaller(height, rows.size - row),
                  smaller(width, columns.size - column));
    }
  });
  return true;
}

}  // namespace

EXPORT_KERNELS(KERNEL(copy))
