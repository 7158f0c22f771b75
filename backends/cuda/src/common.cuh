// What every kernel uses: element types, packs of adjacent elements, and parameter types.
// No CUDA header is included, as each would take longer to compile than a kernel does.
#pragma once

#define DEVICE __device__ __forceinline__
// Marks an entry point. source.py reads its signature, and writes the __global__ that calls it.
#define KERNEL DEVICE
#define UNROLLED _Pragma("unroll")

using Index = long long;
using Word = unsigned long long;

constexpr int kWarp = 32;
constexpr unsigned kWholeWarp = 0xffffffff;

DEVICE float infinity() { return __int_as_float(0x7f800000); }
DEVICE Index thread_number() { return Index{blockIdx.x} * blockDim.x + threadIdx.x; }

// Parameter types

// `Updated<T>*` is read and written, `T*` only written, and `const T*` only read.
template <typename T>
using Updated = T;

// Passed by value, from a tuple of numbers or a list of arrays.
template <typename Element, int kSize>
struct Array {
  Element at[kSize];
  DEVICE Element& operator[](int place) { return at[place]; }
  DEVICE const Element& operator[](int place) const { return at[place]; }
};

// A number that may differ between two launches of a graph, which then keeps it in memory.
struct Setting {
  const double* address;
  double value;
  DEVICE double read() const { return address ? *address : value; }
};

// Half types, which are only stored: arithmetic is done in Wide<T>.

struct Half {
  unsigned short bits;

  Half() = default;
  DEVICE explicit Half(float x) { asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x)); }
  DEVICE explicit operator float() const {
    float x;
    asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
    return x;
  }
};

struct Bfloat {
  unsigned short bits;

  Bfloat() = default;
  DEVICE explicit Bfloat(float x) {
#if __CUDA_ARCH__ >= 800
    unsigned pair;  // The instruction for two is faster than the one for one.
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(0.0f), "f"(x));
    bits = pair;
#else
    const unsigned word = __float_as_uint(x);
    bits = x != x ? 0x7fff : (word + 0x7fff + (word >> 16 & 1)) >> 16;
#endif
  }
  DEVICE explicit operator float() const { return __uint_as_float(unsigned{bits} << 16); }
};

template <typename T>
struct Widening {
  using Type = T;
};
template <>
struct Widening<Half> {
  using Type = float;
};
template <>
struct Widening<Bfloat> {
  using Type = float;
};
template <typename T>
using Wide = typename Widening<T>::Type;

template <typename T>
DEVICE Wide<T> widen(T x) {
  return Wide<T>(x);
}

template <typename T, typename From>
DEVICE T narrow(From x) {
  return T(Wide<T>(x));
}

// Returns the value that storing `x` as a T would leave.
template <typename T, typename From>
DEVICE Wide<T> rounded_to(From x) {
  return widen(narrow<T>(x));
}

// Packs. The address must be aligned to the pack's size, or to 16 bytes if that is less.

namespace packs {

template <int kBytes>
struct Piece {
  using Type = uint4;
};
template <>
struct Piece<8> {
  using Type = uint2;
};
template <>
struct Piece<4> {
  using Type = unsigned;
};
template <>
struct Piece<2> {
  using Type = unsigned short;
};
template <>
struct Piece<1> {
  using Type = unsigned char;
};

template <typename T, int kWidth>
union Pack {
  using Moved = typename Piece<sizeof(T) * kWidth>::Type;
  static constexpr int kPieces = sizeof(T) * kWidth / sizeof(Moved);
  Moved pieces[kPieces];
  T elements[kWidth];
};

}  // namespace packs

template <int kWidth, typename T>
DEVICE Array<Wide<T>, kWidth> load(const T* address) {
  using Pack = packs::Pack<T, kWidth>;
  Pack pack;
  UNROLLED for (int piece = 0; piece < Pack::kPieces; ++piece) {
    pack.pieces[piece] = reinterpret_cast<const typename Pack::Moved*>(address)[piece];
  }
  Array<Wide<T>, kWidth> values;
  UNROLLED for (int lane = 0; lane < kWidth; ++lane) values[lane] = widen(pack.elements[lane]);
  return values;
}

template <typename T, typename Value, int kWidth>
DEVICE void store(T* address, const Array<Value, kWidth>& values) {
  using Pack = packs::Pack<T, kWidth>;
  Pack pack;
  UNROLLED for (int lane = 0; lane < kWidth; ++lane) pack.elements[lane] = narrow<T>(values[lane]);
  UNROLLED for (int piece = 0; piece < Pack::kPieces; ++piece) {
    reinterpret_cast<typename Pack::Moved*>(address)[piece] = pack.pieces[piece];
  }
}

template <int kWidth, typename Value>
DEVICE Array<Value, kWidth> repeated(Value value) {
  Array<Value, kWidth> values;
  UNROLLED for (int lane = 0; lane < kWidth; ++lane) values[lane] = value;
  return values;
}
