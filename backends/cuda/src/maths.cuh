// The functions that the ops' scalar code names and CUDA lacks.
#pragma once

#include "common.cuh"

DEVICE float constant(double x) { return x; }

template <typename T>
DEVICE T select(bool condition, T x, T y) {
  return condition ? x : y;
}

// Unlike fmax and fmin, these and relu keep a NaN.
template <typename T>
DEVICE T maximum(T x, T y) {
  return x > y || x != x ? x : y;
}

template <typename T>
DEVICE T minimum(T x, T y) {
  return x < y || x != x ? x : y;
}

template <typename T>
DEVICE T relu(T x) {
  return x < T(0) ? T(0) : x;
}

template <typename T>
DEVICE T sign(T x) {
  return T(x > T(0)) - T(x < T(0));
}

template <typename T>
DEVICE T sigmoid(T x) {
  return T(1) / (T(1) + exp(-x));
}

// x * y / z^2, in an order that stays in range if the result does. The product of a small and a
// large factor lies between them, and two factors of one kind are each divided by z.
template <typename T>
DEVICE T over_square(T x, T y, T z) {
  const bool is_mixed = (abs(x) < T(1)) != (abs(y) < T(1));
  const T first = (is_mixed ? x * y : x) / z, second = (is_mixed ? first : y) / z;
  return is_mixed ? second : first * second;
}

// w * x / (x^2 + y^2), and 0 at the origin.
template <typename T>
DEVICE T turn(T w, T x, T y) {
  const T radius = hypot(x, y);
  return over_square(w, x, radius == T(0) ? T(1) : radius);
}
