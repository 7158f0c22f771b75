// One step of an LSTM, between its products. A step is small, so each thread takes one unit.

#include "maths.cuh"

// Where a thread's unit lies in a (batch, units) state, and in the (batch, 4, units) gates.
struct Unit {
  const Index at;
  const int units, column;

  DEVICE explicit Unit(int units) : at(thread_number()), units(units), column(at % units) {}
  DEVICE Index gate(int number) const { return 4 * (at - column) + Index{number} * units + column; }
};

struct Gates {
  float admit, retain, candidate, emit;

  // `products` are what the input and the last hidden state gave each gate. `bias` may be null.
  DEVICE Gates(const float* products, const float* bias, const Unit& unit) {
    Array<float, 4> sums;
    UNROLLED for (int gate = 0; gate < 4; ++gate) {
      sums[gate] = products[unit.gate(gate)] + (bias ? bias[gate * unit.units + unit.column] : 0);
    }
    admit = sigmoid(sums[0]);
    retain = sigmoid(sums[1]);
    candidate = tanhf(sums[2]);
    emit = sigmoid(sums[3]);
  }

  DEVICE float cell_after(float before) const { return retain * before + admit * candidate; }
};

// `cell` may be `cell_before`. The last step has a `final_cell` in its place.
template <typename T>
KERNEL void lstm_step(const float* products, const float* bias, const float* cell_before, T* hidden,
                      float* cell, T* final_cell, Index size, int units) {
  const Unit unit(units);
  if (unit.at >= size) return;
  const Gates gates(products, bias, unit);
  const float state = gates.cell_after(cell_before[unit.at]);
  hidden[unit.at] = narrow<T>(gates.emit * tanhf(state));
  if (cell) cell[unit.at] = state;
  if (final_cell) final_cell[unit.at] = narrow<T>(state);
}

// The hidden state's gradient is `output_grad`, and any `carried_grad` from the next step.
// `cell_grad` is moved back one step. `hidden`, unless null, gets the step's output again.
template <typename T>
KERNEL void lstm_step_backward(const T* output_grad, const float* carried_grad,
                               const float* products, const float* bias, const float* cell_before,
                               Updated<float>* cell_grad, T* products_grad, T* hidden, Index size,
                               int units) {
  const Unit unit(units);
  if (unit.at >= size) return;
  const float before = cell_before[unit.at], later = cell_grad[unit.at];
  const float for_hidden = widen(output_grad[unit.at]) + (carried_grad ? carried_grad[unit.at] : 0);
  const Gates gates(products, bias, unit);
  const auto [admit, retain, candidate, emit] = gates;
  const float squashed = tanhf(gates.cell_after(before));
  const float for_cell = later + for_hidden * emit * (1 - squashed * squashed);
  products_grad[unit.gate(0)] = narrow<T>(for_cell * candidate * admit * (1 - admit));
  products_grad[unit.gate(1)] = narrow<T>(for_cell * before * retain * (1 - retain));
  products_grad[unit.gate(2)] = narrow<T>(for_cell * admit * (1 - candidate * candidate));
  products_grad[unit.gate(3)] = narrow<T>(for_hidden * squashed * emit * (1 - emit));
  cell_grad[unit.at] = for_cell * retain;
  if (hidden) hidden[unit.at] = narrow<T>(emit * squashed);
}
