// Passes over the lines of an array along one dimension.
//
// A kernel says what to do with one vector. If the lines are rows, its lanes run along one line.
// Otherwise they run across neighbouring lines, so that memory is still read in order.
#pragma once

#include "binding.h"
#include "simd.h"

using Values = Dense<const float>;
using Results = Dense<float>;

// Up to a vector of elements.
template <bool kInOneLine>
struct Spot {
  Index at, line, place;  // Of the first element: in the array, among lines, and along its line.
  int lanes;

  ALWAYS_INLINE Vec of(const float* elements) const { return load(elements + at, lanes); }
  ALWAYS_INLINE void set(float* elements, Vec value) const { store(elements + at, value, lanes); }
  ALWAYS_INLINE Vec of_line(const float* by_line) const {
    return kInOneLine ? constant(by_line[line]) : load(by_line + line, lanes);
  }
  ALWAYS_INLINE Ints places() const {
    return (kInOneLine ? lane_numbers() : Ints{}) + int32_t(place);
  }
};

// Ways to combine elements. Results for blocks of them are combined as a `Total`.
struct Sum {
  using Total = Doubles;
  static constexpr float kNeutral = 0;
  template <typename Vector>
  ALWAYS_INLINE Vector operator()(const Vector& a, const Vector& b) const {
    return a + b;
  }
};

template <bool kLargest>
struct Extreme {
  using Total = Vec;
  static constexpr float kNeutral = kLargest ? -kInfinity : kInfinity;
  ALWAYS_INLINE Vec operator()(Vec a, Vec b) const {
    return select(b != b, b, select(kLargest ? b > a : b < a, b, a));
  }
};

// An array as (outer, length, inner), where a line runs along the middle.
struct Lines {
  Index outer, length, inner;

  Lines(Index elements, Index length, Index inner)
      : outer(elements / (length * inner)), length(length), inner(inner) {}

  Index count() const { return outer * inner; }

  // Calls body(spot) for spots that cover the array.
  template <typename Body>
  void map(const Body& shared_body) const {
    for_each_box(stretches(), [&](const Box box) INLINED {
      const Body body = shared_body;  // No store can seem to change a copy.
      const Index start = box.outer * length;
      if (inner == 1) {
        return for_each_vector(box.end - box.begin, [&](Index at, int lanes) INLINED {
          body(Spot<true>{start + box.begin + at, box.outer, box.begin + at, lanes});
        });
      }
      for (Index place = box.begin; place < box.end; ++place) {
        for_each_vector(box.width,
                        [&](Index at, int lanes) INLINED { body(spot_in(box, place, at, lanes)); });
      }
    });
  }

  // Combines term(spot) along each line.
  template <typename Way, typename Term>
  void reduce(Way combine, float* by_line, const Term& term) const {
    const Index parts = stretches();
    const SmallScratch<float, 64> others((parts - 1) * count());
    for_each_box(parts, [&](const Box& box) INLINED {
      float* to = (box.stretch ? others + (box.stretch - 1) * count() : by_line) + box.line;
      inner == 1 ? reduce_row(combine, box, to, term) : reduce_columns(combine, box, to, term);
    });
    for (Index part = 0; part < parts - 1; ++part) {
      for_each_vector(count(), [&](Index at, int lanes) INLINED {
        const Vec other = load(others + part * count() + at, lanes);
        store(by_line + at, combine(load(by_line + at, lanes), other), lanes);
      });
    }
  }

  // Calls body(spot) for spots that cover an array with one element for each line.
  template <typename Body>
  void map_lines(const Body& body) const {
    Lines(count(), count(), 1).map(body);
  }

  // Up to kWidest neighbouring lines, from place `begin` to `end`.
  struct Box {
    Index outer, column, width, line, stretch, begin, end;
  };
  static constexpr Index kWidest = 1024;

  template <typename Body>
  void for_each_box(Index stretches, const Body& body) const {
    // Lines that may not be cut are shared out side by side.
    const Index sharers = stretches > 1 ? 1 : divide_up(threads(), outer);
    const Index widest = round_up(even_piece(divide_up(inner, sharers), kWidest), 16);
    const Index tiles = divide_up(inner, widest), stretch = divide_up(length, stretches);
    const Index work = stretch * larger<Index>(smaller(inner, widest), 1) + 2 * kLanes;
    parallel_for(outer * tiles * stretches, work, [&](Index begin, Index end) {
      Index part = begin % stretches, tile = begin / stretches % tiles;
      for (Index slab = begin / stretches / tiles; begin < end; ++begin) {
        const Index column = tile * widest;
        body(Box{slab, column, smaller(widest, inner - column), slab * inner + column, part,
                 part * stretch, smaller((part + 1) * stretch, length)});
        if (++part < stretches) continue;
        part = 0;
        if (++tile == tiles) tile = 0, ++slab;
      }
    });
  }

  ALWAYS_INLINE Spot<false> spot_in(const Box& box, Index place, Index at, int lanes) const {
    return {(box.outer * length + place) * inner + box.column + at, box.line + at, place, lanes};
  }

 private:
  Index threads() const { return threads_for(outer * length * inner); }

  // Into how many stretches to cut each line, if there are too few lines to keep threads busy.
  Index stretches() const {
    const Index wanted = divide_up(threads(), outer * divide_up(inner, kWidest));
    return divide_up(length, divide_up(length, smaller(wanted, divide_up(length, 64))));
  }

  template <typename Way, typename Term>
  ALWAYS_INLINE void reduce_row(Way combine, const Box& box, float* to, const Term& term) const {
    using Total = typename Way::Total;
    constexpr Index kChains = 4, kBlock = 32 * kChains * kLanes;
    const auto at = [&](Index place, int lanes) INLINED {
      const Spot<true> spot = {box.outer * length + place, box.outer, place, lanes};
      return first(lanes, term(spot), Way::kNeutral);
    };
    const auto block = [&](Index place, Index end) INLINED {
      Vec a = constant(Way::kNeutral), b = a, c = a, d = a;
      for (; place + kChains * kLanes <= end; place += kChains * kLanes) {
        a = combine(a, at(place, kLanes)), b = combine(b, at(place + kLanes, kLanes));
        c = combine(c, at(place + 2 * kLanes, kLanes));
        d = combine(d, at(place + 3 * kLanes, kLanes));
      }
      for (; place < end; place += kLanes) a = combine(a, at(place, lanes_of(end - place)));
      return combine(combine(a, b), combine(c, d));
    };
    Vec result;
    Total total = __builtin_convertvector(constant(Way::kNeutral), Total);
    for (Index place = box.begin;; place += kBlock) {
      result = block(place, smaller(place + kBlock, box.end));
      if (box.end - box.begin <= kBlock) break;
      total = combine(total, __builtin_convertvector(result, Total));
      result = __builtin_convertvector(total, Vec);
      if (place + kBlock >= box.end) break;
    }
    *to = across_lanes(result, combine)[0];
  }

  template <typename Way, typename Term>
  void reduce_columns(Way combine, const Box box, float* to, const Term term) const {
    using Total = typename Way::Total;
    constexpr Index kTogether = 4, kBlock = 16 * kTogether;
    Total totals[kWidest / kLanes];
    Vec results[kWidest / kLanes];
    const Index vectors = divide_up(box.width, kLanes);
    for (Index start = box.begin; start < box.end; start += kBlock) {
      const Index end = smaller(start + kBlock, box.end);
      for (Index each = 0; each < vectors; ++each) results[each] = constant(Way::kNeutral);
      for (Index place = start; place < end; place += kTogether) {
        const Index rows = smaller(kTogether, end - place);
        for_each_vector(box.width, [&](Index at, int lanes) INLINED {
          Vec result = results[size_t(at) / kLanes];
          for (Index row = 0; row < rows; ++row) {
            result = combine(result, term(spot_in(box, place + row, at, lanes)));
          }
          results[size_t(at) / kLanes] = result;
        });
      }
      for (Index each = 0; each < vectors; ++each) {
        const Total more = __builtin_convertvector(results[each], Total);
        totals[each] = start == box.begin ? more : combine(totals[each], more);
      }
    }
    for_each_vector(box.width, [&](Index at, int lanes) INLINED {
      store(to + at, __builtin_convertvector(totals[at / kLanes], Vec), lanes);
    });
  }
};

// A function of a spot, which is compiled for both kinds.
#define AT(spot) [=](auto spot) INLINED
