// Resampling one dimension by a table of taps, the transpose of that, and searches by such tables.
//
// The kernels combine rows, a row being all that follows the dimension. Where nothing follows it, a
// few lines at a time are turned on their side, so that they fill the lanes.

#include "binding.h"
#include "copies.h"

namespace {

// Row i of the result is the sum over t of weights[i][t] times row sources[i][t].
struct Taps {
  const int64_t* sources;
  const float* weights;  // Null stands for ones.
  Index count, each;
};

// Rows of `width` floats, which lie `step` apart in both arrays.
struct Rows {
  const float* from;
  float* to;
  Index step, width;
};

// Calls body(taps for each row), which is a constant for the usual numbers.
template <typename Body>
ALWAYS_INLINE void with_width(const Taps& taps, const Body& body) {
  if (taps.each == 1) return body(1);
  if (taps.each == 2) return body(2);
  body(taps.each);
}

NEVER_INLINE void gather(const Taps taps, const Rows rows) {
  constexpr Index kTapsPerSum = 256;  // The error of one running sum grows with its length.
  with_width(taps, [&](Index each) INLINED {
    for (Index row = 0; row < taps.count; ++row) {
      const int64_t* const sources = taps.sources + row * each;
      float* const to = rows.to + row * rows.step;
      if (!taps.weights) {
        copy_row(to, rows.from + *sources * rows.step, 1, rows.width);
        continue;
      }
      const float* const weights = taps.weights + row * each;
      for_each_vector(rows.width, [&](Index at, int lanes) INLINED {
        Vec total = -Vec{};
        for (Index tap = 0; tap < each;) {
          Vec sum = -Vec{};
          for (const Index stop = smaller(tap + kTapsPerSum, each); tap < stop; ++tap) {
            sum += weights[tap] * load(rows.from + sources[tap] * rows.step + at, lanes);
          }
          total += sum;
        }
        store(to + at, total, lanes);
      });
    }
  });
}

// The transpose, whose result has `length` rows.
NEVER_INLINE void scatter(const Taps taps, const Rows rows, Index length) {
  for (Index row = 0; row < length; ++row) fill(rows.to + row * rows.step, rows.width, 0);
  for (Index row = 0, tap = 0; row < taps.count; ++row) {
    const float* const from = rows.from + row * rows.step;
    for (; tap < (row + 1) * taps.each; ++tap) {
      float* const to = rows.to + taps.sources[tap] * rows.step;
      const Vec weight = constant(taps.weights ? taps.weights[tap] : 1);
      for_each_vector(rows.width, [&](Index at, int lanes) INLINED {
        store(to + at, load(to + at, lanes) + weight * load(from + at, lanes), lanes);
      });
    }
  }
}

// The sources are trusted to be in range.
bool resample(Dense<const float> x, Dense<const int64_t> sources, Optional<const float> weights,
              Dense<float> out, Index dim, bool transposed) {
  const Taps taps = {sources.data, weights.data, sources.size(0), sources.size(1)};
  const Index given = x.size(dim), made = out.size(dim), work = given + made + sources.count();
  const auto apply = [&](const Rows& rows) {
    transposed ? scatter(taps, rows, made) : gather(taps, rows);
  };
  Index inner = 1;
  for (int later = dim + 1; later < x.ndim; ++later) inner *= x.size(later);
  const Index outer = x.count() / (given * inner);

  if (inner > 1) {
    const Index width = round_up(even_piece(inner, 1024), kLanes), pieces = divide_up(inner, width);
    parallel_for(outer * pieces, work * width, [&](Index begin, Index end) {
      for (Index task = begin; task < end; ++task) {
        const Index block = task / pieces * inner, start = task % pieces * width;
        apply({x.data + block * given + start, out.data + block * made + start, inner,
               smaller(width, inner - start)});
      }
    });
    return true;
  }
  // Short lines are few enough to stay in the level-1 cache. Very long ones get no room for
  // empty lanes, which would take many times the memory of a lone line.
  const Index most = given + made <= 256       ? 4 * kLanes
                     : given + made <= 1 << 20 ? kLanes
                                               : lanes_of(outer);
  parallel_for(divide_up(outer, most), work * most, [&](Index begin, Index end) {
    const Scratch<float> from(given * most), to(made * most);
    for (Index line = begin * most; line < smaller(end * most, outer); line += most) {
      const Index lines = smaller(most, outer - line);
      copy_matrix({const_cast<float*>(x.data) + line * given, 1, given}, {from, most, 1}, given,
                  lines);
      apply({from, to, most, lines});
      copy_matrix({to, 1, most}, {out.data + line * made, made, 1}, lines, made);
    }
  });
  return true;
}

// The place of the first NaN, or else the first largest element, among some columns of some lines.
ALWAYS_INLINE Index first_largest(const float* plane, const Index* starts, Index lines,
                                  const int64_t* columns, Index count) {
  Index winner = *starts + *columns;
  float best = -kInfinity;
  for (Index line = 0; line < lines; ++line) {
    for (Index column = 0; column < count; ++column) {
      const Index place = starts[line] + columns[column];
      const float value = plane[place];
      if (value != value) return place;
      winner ^= (winner ^ place) & -Index(value > best);  // A branch would be mispredicted.
      best = larger(best, value);
    }
  }
  return winner;
}

// The tables list the members of the windows along each of the last dimensions.
bool places_of_maxima(Dense<const float> x, Optional<const int64_t> along_z,
                      Optional<const int64_t> along_y, Dense<const int64_t> along_x,
                      Dense<int64_t> out) {
  static constexpr int64_t kOnly = 0;
  const auto taps_of = [](const Dense<const int64_t>& table) {
    return table.data ? Taps{table.data, nullptr, table.size(0), table.size(1)}
                      : Taps{&kOnly, nullptr, 1, 1};
  };
  const Taps z = taps_of(along_z), y = taps_of(along_y), row = taps_of(along_x);
  const Index width = x.size(-1), height = along_y ? x.size(-2) : 1;
  const Index plane = width * height * (along_z ? x.size(-3) : 1), lines = z.each * y.each;
  const Index rows = z.count * y.count;
  parallel_for(x.count() / plane * rows, 4 * lines * row.count * row.each,
               [&](Index begin, Index end) {
                 const Scratch<Index> starts(lines);
                 for (Index task = begin; task < end; ++task) {
                   const int64_t* const layers = z.sources + task % rows / y.count * z.each;
                   const int64_t* const heights = y.sources + task % y.count * y.each;
                   for (Index layer = 0, line = 0; layer < z.each; ++layer) {
                     for (Index down = 0; down < y.each; ++down) {
                       starts[line++] = (layers[layer] * height + heights[down]) * width;
                     }
                   }
                   for (Index window = 0; window < row.count; ++window) {
                     out.data[task * row.count + window] =
                         first_largest(x.data + task / rows * plane, starts, lines,
                                       row.sources + window * row.each, row.each);
                   }
                 }
               });
  return true;
}

}  // namespace

EXPORT_KERNELS(KERNEL(resample), KERNEL(places_of_maxima))
