// Reading and writing by indices.
//
// A kernel declines if an index is out of range. One that works in place has then written nothing.

#include "binding.h"
#include "simd.h"

namespace {

using Indices = Dense<const int64_t>;

bool all_within(const Indices& index, Index lowest, Index size) {
  bool outside = false;
  for (Index place = 0, count = index.count(); place < count; ++place) {
    outside |= (index.data[place] < lowest) | (index.data[place] >= size);
  }
  return !outside;
}

// Copies the indices. If `wraps`, negative ones count from the end.
bool check_index(Indices index, Index size, bool wraps, Dense<int64_t> out) {
  if (!all_within(index, wraps ? -size : 0, size)) return false;
  for (Index place = 0, count = index.count(); place < count; ++place) {
    out.data[place] = index.data[place] + (index.data[place] < 0 ? size : 0);
  }
  return true;
}

// An array as (outer, indexed dimension, rows, last dimension). A slice is the last two.
template <typename T>
class Slices {
 public:
  Index outer = 1, rows = 1, width = 1, column_step = 1;

  Slices(const Strided<T>& x, int dim) : x_(x), dim_(dim), step_(x.stride(dim)) {
    for (int each = -x.ndim; each < dim; ++each) outer *= x.size(each);
    for (int each = dim + 1; each < -1; ++each) rows *= x.size(each);
    if (dim < -1) width = x.size(-1), column_step = x.stride(-1);
  }

  Index step() const { return step_; }
  T* start(Index outer) const { return x_.data + offset(outer, -x_.ndim, dim_); }
  Index row_offset(Index row) const { return offset(row, dim_ + 1, -1); }

 private:
  Index offset(Index number, int first_dim, int end_dim) const {
    Index offset = 0;
    for (int dim = end_dim - 1; dim > first_dim; number /= x_.size(dim--)) {
      offset += number % x_.size(dim) * x_.stride(dim);
    }
    return first_dim < end_dim ? offset + number * x_.stride(first_dim) : 0;
  }

  const Strided<T>& x_;
  const int dim_;
  const Index step_;
};

void take_elements(const float* from, Index step, const int64_t* places, float* to, Index count) {
  _Pragma("GCC unroll 4") for (Index at = 0; at < count; ++at) to[at] = from[places[at] * step];
}

// `dim` is negative.
bool take(Strided<const float> x, Indices index, Index dim, Dense<float> out) {
  if (!all_within(index, 0, x.size(dim))) return false;
  const Slices<const float> slices(x, dim);
  const Index count = index.count(), each = slices.rows * slices.width, step = slices.step();
  parallel_for(slices.outer * count, each + 2, [&](Index begin, Index end) {
    for (Index outer = begin / count; outer * count < end; ++outer) {
      const float* start = slices.start(outer);
      float* to = out.data + outer * count * each;
      const Index last = smaller(end - outer * count, count);
      Index place = larger<Index>(begin - outer * count, 0);
      if (each == 1) {
        take_elements(start, step, index.data + place, to + place, last - place);
        continue;
      }
      for (; place < last; ++place) {
        const float* from = start + index.data[place] * step;
        for (Index row = 0; row < slices.rows; ++row) {
          copy_row(to + place * each + row * slices.width, from + slices.row_offset(row),
                   slices.column_step, slices.width);
        }
      }
    }
  });
  return true;
}

void put_row(float* to, Index to_step, const float* from, Index from_step, Index width, bool adds) {
  for (Index at = 0; to_step == 1 && at < width; at += kLanes) {
    const int lanes = lanes_of(width - at);
    const Vec value = load_strided(from + at * from_step, from_step, lanes);
    store(to + at, adds ? load(to + at, lanes) + value : value, lanes);
  }
  for (Index at = 0; to_step != 1 && at < width; ++at) {
    to[at * to_step] = adds ? to[at * to_step] + from[at * from_step] : from[at * from_step];
  }
}

void put_elements(float* to, Index to_step, const int64_t* places, const float* from,
                  Index from_step, Index count, bool adds) {
  if (adds) {
    _Pragma("GCC unroll 4") for (Index at = 0; at < count; ++at) {
      to[places[at] * to_step] += from[at * from_step];
    }
  } else {
    for (Index at = 0; at < count; ++at) to[places[at] * to_step] = from[at * from_step];
  }
}

// Each slice of `x` belongs to one task, which goes through the indices in order. So the last of
// equal indices wins, and sums do not depend on the number of threads.
bool put(Strided<float> x, Indices index, Strided<const float> values, Index dim, bool adds) {
  if (!all_within(index, 0, x.size(dim))) return false;
  const Slices<float> targets(x, dim);
  const Slices<const float> sources(values, dim);
  const Index count = index.count(), each = targets.rows * targets.width;
  // Every owner reads all the indices, which is most of the work if the slices are short.
  const Index threads = smaller(threads_for(values.count()), larger<Index>(each / kLanes, 1));
  Index owners = 1;
  while (2 * owners * targets.outer <= threads) owners *= 2;
  parallel_for(targets.outer * owners, count * (each + 2) / owners, [&](Index begin, Index end) {
    for (Index task = begin; task < end; ++task) {
      float* start = targets.start(task / owners);
      const float* from = sources.start(task / owners);
      const Index owner = task % owners;
      if (each == 1) {  // There is one owner.
        put_elements(start, targets.step(), index.data, from, sources.step(), count, adds);
        continue;
      }
      for (Index place = 0; place < count; ++place, from += sources.step()) {
        if ((index.data[place] & (owners - 1)) != owner) continue;
        float* to = start + index.data[place] * targets.step();
        for (Index row = 0; row < targets.rows; ++row) {
          put_row(to + targets.row_offset(row), targets.column_step, from + sources.row_offset(row),
                  sources.column_step, targets.width, adds);
        }
      }
    }
  });
  return true;
}

// Pairs each element of `index` with its own place in `paired`, and with the place in `x` that has
// the index along `dim`. Calls one(in_x, in_paired), or for a row whose index does not change,
// row(in_x, step, in_paired, step, width). One task meets all the visits to a place, in order.
template <typename X, typename P, typename One, typename Row>
bool visit(const Strided<X>& x, Index dim, const Strided<const int64_t>& index,
           const Strided<P>& paired, const One& one, const Row& row) {
  const Index width = index.size(-1), rows = index.count() / width;
  Index together = 1;  // Neighbouring rows that may name the same place.
  for (int each = dim; each < -1; ++each) together *= index.size(each);
  const Index groups = rows / together, threads = threads_for(2 * index.count());
  const Index pieces = dim == -1 ? 1 : smaller(divide_up(threads, groups), divide_up(width, 64));
  bool fits = true;
  parallel_for(groups * pieces, 2 * together * width / pieces, [&](Index begin, Index end) {
    const uint64_t size = x.size(dim);
    const Index jump = x.stride(dim), x_step = dim == -1 ? 0 : x.stride(-1);
    const Index index_step = index.stride(-1), paired_step = paired.stride(-1);
    for (Index task = begin; task < end; ++task) {
      const Index piece = task % pieces, first = width * piece / pieces;
      const Index length = width * (piece + 1) / pieces - first;
      for (Index number = task / pieces * together, left = together; left--; ++number) {
        X* in_x = x.data + first * x_step;
        P* in_paired = paired.data + first * paired_step;
        const int64_t* places = index.data + first * index_step;
        for (Index each = -2, rest = number; rest; --each) {
          const Index position = each == -index.ndim ? rest : rest % index.size(each);
          rest = each == -index.ndim ? 0 : rest / index.size(each);
          in_x += each == dim ? 0 : position * x.stride(each);
          in_paired += position * paired.stride(each);
          places += position * index.stride(each);
        }
        if (index_step == 0 && x_step && uint64_t(*places) < size) {
          row(in_x + *places * jump, x_step, in_paired, paired_step, length);
          continue;
        }
        _Pragma("GCC unroll 4") for (Index at = 0; at < length; ++at) {
          const Index place = places[at * index_step];
          if (uint64_t(place) >= size) return __atomic_store_n(&fits, false, __ATOMIC_RELAXED);
          one(in_x[place * jump + at * x_step], in_paired[at * paired_step]);
        }
      }
    }
  });
  return fits;
}

bool gather(Strided<const float> x, Index dim, Strided<const int64_t> index, Strided<float> out) {
  return visit(
      x, dim, index, out, [](float from, float& to) INLINED { to = from; },
      [](const float* from, Index from_step, float* to, Index to_step, Index width) {
        put_row(to, to_step, from, from_step, width, false);
      });
}

// Copies `x`, which may be absent to stand for zeros.
void start_from(const Optional<const float>& x, const Dense<float>& out) {
  parallel_for(out.count(), 1, [&](Index begin, Index end) {
    const size_t bytes = (end - begin) * sizeof(float);
    x ? __builtin_memcpy(out.data + begin, x.data + begin, bytes)
      : __builtin_memset(out.data + begin, 0, bytes);
  });
}

bool scatter(Optional<const float> x, Index dim, Strided<const int64_t> index,
             Strided<const float> values, bool adds, Dense<float> out) {
  start_from(x, out);
  const auto row = [adds](float* to, Index to_step, const float* from, Index step, Index width) {
    put_row(to, to_step, from, step, width, adds);
  };
  if (adds) return visit(out, dim, index, values, [](float& to, float from) { to += from; }, row);
  return visit(out, dim, index, values, [](float& to, float from) { to = from; }, row);
}

// Copies `x` with zeros at the places that `index` names, if there is one.
bool unscatter(Optional<const float> x, Index dim, OptionalStrided<const int64_t> index,
               Dense<float> out) {
  start_from(x, out);
  const auto clear_row = [](float* to, Index step, const int64_t*, Index, Index width) {
    for (Index at = 0; at < width; ++at) to[at * step] = 0;
  };
  return !index.data || visit(out, dim, index, index, [](float& to, Index) { to = 0; }, clear_row);
}

// The gradient of a table whose rows were taken. The row `padding` gets none, unless it is -1.
bool table_gradient(Strided<const float> grad, Indices index, Index padding, Dense<float> out) {
  if (!all_within(index, 0, out.size(0))) return false;
  start_from({}, out);
  put(out, index, grad, -2, true);
  if (padding >= 0) fill(out.data + padding * out.size(1), out.size(1), 0);
  return true;
}

// For each bag and column, the row of the first NaN or else of the first largest value. An empty
// bag gets the number of rows.
bool winners_of_bags(Indices bags, Dense<const float> values, Dense<int64_t> out) {
  const Index rows = values.size(0), width = values.size(1);
  if (rows > INT32_MAX || !all_within(bags, 0, out.size(0))) return false;
  const Scratch<float> peaks(out.count()), winners(out.count());  // Winners are int32 bits.
  fill(peaks, out.count(), 0);
  fill(winners, out.count(), Vec(Ints{} + int32_t(rows))[0]);
  for (Index row = 0; row < rows; ++row) {
    float *const peak = peaks + bags.data[row] * width, *const winner = winners + (peak - peaks);
    for_each_vector(width, [&](Index at, int lanes) INLINED {
      const Vec value = load(values.data + row * width + at, lanes);
      const Vec best = load(peak + at, lanes), holder = load(winner + at, lanes);
      const Ints wins = (Ints(holder) == int32_t(rows)) | (~(value <= best) & (best == best));
      store(peak + at, select(wins, value, best), lanes);
      store(winner + at, select(wins, Vec(Ints{} + int32_t(row)), holder), lanes);
    });
  }
  for (Index at = 0, count = out.count(); at < count; ++at) {
    int32_t row;
    __builtin_memcpy(&row, winners + at, sizeof(row));
    out.data[at] = row;
  }
  return true;
}

}  // namespace

EXPORT_KERNELS(KERNEL(check_index), KERNEL(take), KERNEL(put), KERNEL(gather), KERNEL(scatter),
               KERNEL(unscatter), KERNEL(table_gradient), KERNEL(winners_of_bags))
