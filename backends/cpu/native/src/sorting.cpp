// Stable sorting, of whole lines or of their leading elements. Lines are as in reductions.cpp.

#include "lines.h"

namespace {

constexpr Index kLongest = INT32_MAX - kLanes, kLongestToRank = 24 * kLanes;

// Integers that order as the floats should: both zeros alike, and every NaN as the largest.
ALWAYS_INLINE Ints keys_of(Vec x, bool descending) {
  const Ints size = Ints(x) & INT32_MAX;
  const Ints keys = x != x ? Ints{} + (INT32_MAX - 1) : Ints(x) < 0 ? -size : size;
  return descending ? -keys : keys;
}

ALWAYS_INLINE Ints load_keys(const int32_t* keys) {
  return Ints(load(reinterpret_cast<const float*>(keys)));
}

// A key above its place, so that no two are equal and ties keep their order.
using Entry = uint64_t;
ALWAYS_INLINE Entry entry_of(int32_t key, Index place) {
  return Entry(uint32_t(key ^ INT32_MIN)) << 32 | place;
}

// Returns the entries sorted by key, in one of the two buffers.
template <int kBits>
Entry* sort_by_digits(Entry* entries, Entry* spare, Index count) {
  constexpr int kPasses = divide_up(32, kBits), kValues = 1 << kBits;
  const auto digit = [](Entry entry, int pass) INLINED {
    return entry >> (32 + pass * kBits) & (kValues - 1);
  };
  uint32_t starts[kPasses][kValues] = {};
  for (Index at = 0; at < count; ++at) {
    UNROLLED for (int pass = 0; pass < kPasses; ++pass)++ starts[pass][digit(entries[at], pass)];
  }
  UNROLLED for (int pass = 0; pass < kPasses; ++pass) {
    if (starts[pass][digit(entries[0], pass)] == count) continue;
    uint32_t total = 0;
    for (uint32_t& start : starts[pass]) total += start, start = total - start;
    for (Index at = 0; at < count; ++at) {
      const Entry entry = entries[at];
      spare[starts[pass][digit(entry, pass)]++] = entry;
    }
    Entry* const sorted = spare;
    spare = entries, entries = sorted;
  }
  return entries;
}

// Orders one line at a time. Candidates are the elements that may be among the first `wanted`.
class Sorter {
 public:
  Sorter(Index length, Index wanted)
      : length_(length),
        wanted_(wanted),
        keys_(length + kLanes),
        places_(length),
        entries_(2 * length) {}

  void operator()(const float* line, Index step, bool descending, int64_t* out) {
    for_each_vector(length_, [&](Index at, int lanes) INLINED {
      const Ints keys = keys_of(load_strided(line + at * step, step, lanes), descending);
      set_keys(at, lane_numbers() < lanes ? keys : Ints{} + INT32_MAX);
    });
    const Index count = keep_candidates();
    if (count <= kLongestToRank) return place_by_rank(count, step, out);
    for (Index at = 0; at < count; ++at) entries_[at] = entry_of(keys_[at], places_[at]);
    const Entry* sorted = count < 4096 ? sort_by_digits<8>(entries_, entries_ + count, count)
                                       : sort_by_digits<11>(entries_, entries_ + count, count);
    for (Index at = 0; at < wanted_; ++at) out[at * step] = uint32_t(sorted[at]);
  }

 private:
  void set_keys(Index at, Ints keys) { store(reinterpret_cast<float*>(keys_ + at), Vec(keys)); }

  // Moves the candidates to the front, in order, and returns their number.
  Index keep_candidates() {
    const Index groups = round_up(2 * wanted_, kLanes);
    if (4 * groups > length_) {
      for (Index at = 0; at < length_; ++at) places_[at] = at;
      return length_;
    }
    const int32_t limit = limit_from(groups);
    Index count = 0, ties = 0;
    for (Index start = 0; start < length_; start += kLanes) {
      const auto either = [](Vec a, Vec b) INLINED {
        return Vec(Ints(a) | Ints(b));
      };
      const Ints is_near = load_keys(keys_ + start) < limit + (ties < wanted_);
      if (!Ints(across_lanes(Vec(is_near), either))[0]) continue;
      for (Index at = start; at < smaller(start + kLanes, length_); ++at) {
        const int32_t key = keys_[at];
        keys_[count] = key, places_[count] = at;
        count += key <= limit, ties += key == limit;
      }
    }
    return count;
  }

  // Returns a key that at least `wanted` elements do not exceed, from the least of each group.
  int32_t limit_from(Index groups) {
    int32_t* const least = places_;
    for (Index group = 0; group < groups; ++group) least[group] = keys_[group];
    for (Index start = groups; start + groups <= length_; start += groups) {
      for (Index at = 0; at < groups; at += kLanes) {
        const Ints own = load_keys(keys_ + start + at), best = load_keys(least + at);
        store(reinterpret_cast<float*>(least + at), Vec(own < best ? own : best));
      }
    }
    if (groups > kLongestToRank) {
      for (Index at = 0; at < groups; ++at) entries_[at] = entry_of(least[at], at);
      return least[uint32_t(sort_by_digits<8>(entries_, entries_ + groups, groups)[wanted_ - 1])];
    }
    int32_t limit = 0;
    for_each_rank(least, groups, [&](Index at, Index rank) INLINED {
      if (rank == wanted_ - 1) limit = least[at];
    });
    return limit;
  }

  // Counts the keys that precede each. For a few, this beats any method that has to branch.
  template <typename Body>
  static ALWAYS_INLINE void for_each_rank(const int32_t* keys, Index count, const Body& body) {
    for_each_vector(count, [&](Index start, int lanes) INLINED {
      const Ints own = load_keys(keys + start);
      Ints ranks = Ints{} + int32_t(start);
      for (Index at = 0; at < start; ++at) ranks += keys[at] > own;  // True is -1.
      for (int lane = 0; lane < lanes; ++lane) {
        const int32_t key = keys[start + lane];
        ranks -= (key < own) | ((key == own) & (lane < lane_numbers()));
      }
      for (Index at = start + lanes; at < count; ++at) ranks -= keys[at] < own;
      for (int lane = 0; lane < lanes; ++lane) body(start + lane, ranks[lane]);
    });
  }

  void place_by_rank(Index count, Index step, int64_t* out) const {
    for_each_rank(keys_, count, [&](Index at, Index rank) INLINED {
      if (rank < wanted_) out[rank * step] = places_[at];
    });
  }

  const Index length_, wanted_;
  const Scratch<int32_t> keys_, places_;
  const Scratch<Entry> entries_;
};

// The places of the first `wanted` elements of each line.
bool argsort(Values x, Index length, Index inner, Index wanted, bool descending,
             Dense<int64_t> out) {
  if (length > kLongest) return false;
  const Index lines = x.count() / length;
  parallel_for(lines, 2 * length + 32 * wanted, [&](Index begin, Index end) {
    Sorter sort(length, wanted);
    for (Index line = begin; line < end; ++line) {
      const Index outer = line / inner, column = line % inner;
      sort(x.data + outer * length * inner + column, inner, descending,
           out.data + outer * wanted * inner + column);
    }
  });
  return true;
}

}  // namespace

EXPORT_KERNELS(KERNEL(argsort))
