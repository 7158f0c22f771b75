// What generated loops are written in: values of each dtype, and the arrays that they come from.
#pragma once

#include "maths.h"
#include "sweep.h"

// Floats are a Vec, doubles Doubles, int64 Longs, other integers Ints, and bools a mask of Ints.
using Longs = int64_t __attribute__((vector_size(8 * kLanes)));

template <typename T>
struct Lanes {
  typedef T Stored __attribute__((vector_size(sizeof(T) * kLanes)));
  using Value = Ints;
};
template <>
struct Lanes<int64_t> {
  using Stored = Longs;
  using Value = Longs;
};
template <>
struct Lanes<float> {
  using Stored = Vec;
  using Value = Vec;
};
template <>
struct Lanes<double> {
  using Stored = Doubles;
  using Value = Doubles;
};
template <>
struct Lanes<bool> {
  using Stored = Lanes<int8_t>::Stored;
  using Value = Ints;
};

ALWAYS_INLINE Ints as_mask(Ints mask) { return mask; }
template <typename Wide>
ALWAYS_INLINE Ints as_mask(Wide mask) {
  return __builtin_convertvector(mask, Ints);
}

template <typename To, typename From>
ALWAYS_INLINE To converted(From value) {
  return __builtin_convertvector(value, To);
}

// GCC goes lane by lane between bytes and Ints, unless it is taken by way of 16 bits.
template <typename To, typename From>
ALWAYS_INLINE To resized(From value) {
  if constexpr (sizeof(To) == 4 * sizeof(From) || sizeof(From) == 4 * sizeof(To)) {
    return converted<To>(converted<Lanes<int16_t>::Stored>(value));
  } else {
    return converted<To>(value);
  }
}

template <typename To>
ALWAYS_INLINE To one_where(Ints mask) {
  return converted<To>(-mask);
}

ALWAYS_INLINE Longs select(Longs mask, Longs x, Longs y) { return (x & mask) | (y & ~mask); }
ALWAYS_INLINE Longs select(Ints mask, Longs x, Longs y) {
  return select(converted<Longs>(mask), x, y);
}
ALWAYS_INLINE Doubles select(Ints mask, Doubles x, Doubles y) {
  return Doubles(select(mask, Longs(x), Longs(y)));
}
ALWAYS_INLINE Ints select(Ints mask, Ints x, Ints y) { return mask ? x : y; }

template <typename Wide>
ALWAYS_INLINE Wide maximum(Wide x, Wide y) {
  return select(as_mask((x > y) | (x != x)), x, y);
}
template <typename Wide>
ALWAYS_INLINE Wide minimum(Wide x, Wide y) {
  return select(as_mask((x < y) | (x != x)), x, y);
}
template <typename Wide>
ALWAYS_INLINE Wide relu(Wide x) {
  return select(as_mask(x < 0), Wide{}, x);
}

// Keeps a product from being merged into a sum. Otherwise `x * y - x * y` would not be 0.
ALWAYS_INLINE Vec rounded(Vec x) {
#if defined(__x86_64__)
  asm("" : "+v"(x));
#elif defined(__aarch64__)
  asm("" : "+w"(x));
#else
  asm("" : "+m"(x));
#endif
  return x;
}

ALWAYS_INLINE Doubles rounded(Doubles x) {
  asm("" : "+m"(x));
  return x;
}

// Where the lanes of one vector lie.
enum Spacing { kAdjacent, kSame, kApart };

// One array of a loop, at a place along one line.
template <typename T, Spacing kSpacing>
class Stream {
  using Stored = typename Lanes<T>::Stored;
  using Value = typename Lanes<T>::Value;
  static constexpr bool kIsFloat = __is_same(T, float), kIsBool = __is_same(T, bool);

 public:
  ALWAYS_INLINE Stream(const Sweep& sweep, int place, Index line)
      : at_(sweep.starts[place] + line * sweep.line_steps[place]),
        step_(sweep.steps[place]),
        lane_step_(kSpacing == kAdjacent ? sizeof(T) : sweep.lane_steps[place]),
        lanes_(sweep.lanes) {}

  ALWAYS_INLINE Value read() {
    const Stored stored = gather();
    at_ += step_;
    if constexpr (kIsBool) {
      return resized<Ints>(stored) != 0;
    } else {
      return resized<Value>(stored);
    }
  }

  ALWAYS_INLINE void write(Value value) {
    if constexpr (kIsFloat && kSpacing == kAdjacent) {
      store(&lane(0), value, lanes_);
    } else {
      const Stored stored = resized<Stored>(kIsBool ? -value : value);
      if (kSpacing == kAdjacent && lanes_ == kLanes) {
        __builtin_memcpy(at_, &stored, sizeof stored);
      } else {
        scatter(stored);
      }
    }
    at_ += step_;
  }

  // For a stream of running totals, which are doubles.
  template <typename Sum>
  ALWAYS_INLINE void add(Sum sum) {
    if constexpr (kSpacing == kSame && __is_same(Sum, Vec)) {
      lane(0) += sum_lanes(first(lanes_, sum))[0];
    } else if constexpr (kSpacing == kSame) {
      for (int each = 0; each < lanes_; ++each) lane(0) += sum[each];
    } else {
      write(gather() + converted<Doubles>(sum));
    }
  }

 private:
  ALWAYS_INLINE T& lane(int number) const {
    return *reinterpret_cast<T*>(at_ + number * lane_step_);
  }

  ALWAYS_INLINE Stored gather() const {
    Stored stored = {};
    if constexpr (kSpacing == kSame) {
      return repeated(lane(0), kEachLane);
    } else if constexpr (kIsFloat) {
      return load_strided(&lane(0), lane_step_ / Index(sizeof(T)), lanes_);
    } else if (kSpacing == kAdjacent && lanes_ == kLanes) {
      __builtin_memcpy(&stored, at_, sizeof stored);
    } else {
      T lanes[kLanes] = {};
      for (int each = 0; each < lanes_; ++each) lanes[each] = lane(each);
      __builtin_memcpy(&stored, lanes, sizeof stored);
    }
    return stored;
  }

  template <int... Lane>
  static ALWAYS_INLINE Stored repeated(T only, Sequence<Lane...>) {
    return Stored{(void(Lane), only)...};
  }

  ALWAYS_INLINE void scatter(Stored stored) const {
    T lanes[kLanes];
    __builtin_memcpy(lanes, &stored, sizeof stored);
    for (int each = 0; each < lanes_; ++each) lane(each) = lanes[each];
  }

  char* at_;
  const Index step_, lane_step_;
  const int lanes_;
};
