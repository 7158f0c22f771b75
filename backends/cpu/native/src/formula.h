// The loop of one elementwise formula. It is all that a generated library holds, so that it builds
// in a fifth of the time; elementwise.cpp finds the rows to call it on.
#pragma once

#include "simd.h"

// An operand is read at from[place & moves]: a row if `moves` is -1, and one vector if it is 0.
struct FormulaOperand {
  const float* from;
  Index moves;
};

using Formula = void (*)(float* out, Index length, const FormulaOperand* operands);

template <int Arity, typename Expression>
ALWAYS_INLINE void evaluate_row(float* out, Index length, const FormulaOperand* given,
                                const Expression& expression) {
  FormulaOperand operands[Arity];  // A copy stays in registers, as no store can reach it.
  UNROLLED for (int each = 0; each < Arity; ++each) operands[each] = given[each];
  for_each_vector(length, [&](Index place, int lanes) INLINED {
    Vec x[Arity];
    UNROLLED for (int each = 0; each < Arity; ++each) {
      x[each] = load(operands[each].from + (place & operands[each].moves), lanes);
    }
    store(out + place, expression(x), lanes);
  });
}

// Exports `formula`, for an expression of x[0], x[1]...
#define EXPORT_FORMULA(arity, ...)                                                                 \
  extern "C" __attribute__((visibility("default"))) void formula(float* out, Index length,         \
                                                                 const FormulaOperand* operands) { \
    evaluate_row<arity>(out, length, operands, [](const Vec* x) INLINED { return __VA_ARGS__; });  \
  }
