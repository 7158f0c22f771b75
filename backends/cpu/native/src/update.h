// The loop of one optimizer's rule. It is all that a generated library holds, so that it builds
// quickly; optimizers.cpp finds the pieces to call it on. See backends/updates.py.
#pragma once

#include "maths_basic.h"

constexpr int kMostBuffers = 3, kMostCounters = 4, kMostCoefficients = 16;

struct Update {
  int buffers, counters;
  void (*prepare)(const double* settings, double* counters, double* coefficients);
  // `columns` are a piece of a parameter, and then of each of its buffers.
  void (*apply)(float* const* columns, const float* grad, Index length, const double* coefficients);
};

// A rule is defined in this namespace, where its functions also take doubles.
namespace rules {

using ::maximum, ::select, ::sqrt;
inline double sqrt(double x) { return __builtin_sqrt(x); }
inline double pow(double x, double y) { return __builtin_pow(x, y); }
inline double maximum(double x, double y) { return x > y || x != x ? x : y; }
inline double select(bool condition, double x, double y) { return condition ? x : y; }

template <typename Rule>
void apply(float* const* given, const float* grad, Index length, const double* coefficients) {
  constexpr int kWidth = 1 + Rule::kBuffers;
  float* columns[kWidth];  // Copies stay in registers, as no store can reach them.
  Vec c[Rule::kCoefficients];
  UNROLLED for (int each = 0; each < kWidth; ++each) columns[each] = given[each];
  UNROLLED for (int each = 0; each < Rule::kCoefficients; ++each) {
    c[each] = constant(coefficients[each]);
  }
  for_each_vector(length, [&](Index at, int lanes) INLINED {
    Vec x[kWidth];
    UNROLLED for (int each = 0; each < kWidth; ++each) x[each] = load(columns[each] + at, lanes);
    Rule::apply(x, load(grad + at, lanes), c);
    UNROLLED for (int each = 0; each < kWidth; ++each) store(columns[each] + at, x[each], lanes);
  });
}

}  // namespace rules

#define DEVICE INLINED

#define EXPORT_UPDATE(Rule)                                              \
  extern "C" __attribute__((visibility("default"))) const Update update; \
  const Update update = {Rule::kBuffers, Rule::kCounters, Rule::prepare, rules::apply<Rule>};
