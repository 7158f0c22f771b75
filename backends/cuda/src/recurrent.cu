// One step of a recurrent cell, between its products. A step is small, so each thread takes one
// unit, and one kernel serves every kind of cell.
//
// A cell's "memory" is what it carries round the product, in float32: an LSTM's cell state, or a
// GRU's hidden state. Pointers to what a cell lacks are null.

#include "maths.cuh"

// The numbers in backends/recurrent.py.
enum Kind { kLstm, kGru, kTanh, kRelu };

// Where a thread's unit lies in a (batch, units) state, and in the (batch, gates, units) products.
struct Unit {
  const Index at;
  const int units, column, gates;

  DEVICE Unit(int kind, int units)
      : at(thread_number()),
        units(units),
        column(at % units),
        gates(kind == kLstm  ? 4
              : kind == kGru ? 3
                             : 1) {}
  DEVICE Index gate(int number) const {
    return gates * (at - column) + Index{number} * units + column;
  }
  DEVICE float sum(const float* products, const float* bias, int number) const {
    return products[gate(number)] + (bias ? bias[number * units + column] : 0);
  }
};

struct Lstm {
  float admit, retain, candidate, emit, cell, squashed;

  DEVICE Lstm(const float* products, const float* bias, float before, const Unit& unit)
      : admit(sigmoid(unit.sum(products, bias, 0))),
        retain(sigmoid(unit.sum(products, bias, 1))),
        candidate(tanhf(unit.sum(products, bias, 2))),
        emit(sigmoid(unit.sum(products, bias, 3))),
        cell(retain * before + admit * candidate),
        squashed(tanhf(cell)) {}
};

struct Gru {
  float reset, retain, recalled, candidate, hidden;

  DEVICE Gru(const float* products, const float* hidden_products, const float* bias, float before,
             const Unit& unit) {
    const float* hidden_bias = bias ? bias + 3 * unit.units : nullptr;
    reset = sigmoid(unit.sum(products, bias, 0) + unit.sum(hidden_products, hidden_bias, 0));
    retain = sigmoid(unit.sum(products, bias, 1) + unit.sum(hidden_products, hidden_bias, 1));
    recalled = unit.sum(hidden_products, hidden_bias, 2);
    candidate = tanhf(unit.sum(products, bias, 2) + reset * recalled);
    hidden = candidate + retain * (before - candidate);
  }
};

DEVICE float elman(int kind, float sum) { return kind == kTanh ? tanhf(sum) : sum < 0 ? 0 : sum; }

// `products` are what the input gave each gate, and without `hidden_products` the hidden state too.
// `memory` may be `memory_before`. An LSTM's last step has a `final_cell` in its place.
template <typename T>
KERNEL void recurrent_step(int kind, const float* products, const float* hidden_products,
                           const float* bias, const float* memory_before, T* hidden, float* memory,
                           T* final_cell, Index size, int units) {
  const Unit unit(kind, units);
  if (unit.at >= size) return;
  float output, state = 0;
  if (kind == kLstm) {
    const Lstm step(products, bias, memory_before[unit.at], unit);
    output = step.emit * step.squashed, state = step.cell;
  } else if (kind == kGru) {
    output = state = Gru(products, hidden_products, bias, memory_before[unit.at], unit).hidden;
  } else {
    output = elman(kind, unit.sum(products, bias, 0));
  }
  hidden[unit.at] = narrow<T>(output);
  if (memory) memory[unit.at] = state;
  if (final_cell) final_cell[unit.at] = narrow<T>(state);
}

// The hidden state's gradient is `output_grad`, and any `carried_grad` from the next product.
// `memory_grad` is moved back one step. `hidden`, unless null, gets the step's output again.
template <typename T>
KERNEL void recurrent_step_backward(int kind, const T* output_grad, const float* carried_grad,
                                    const float* products, const float* hidden_products,
                                    const float* bias, const float* memory_before,
                                    Updated<float>* memory_grad, T* products_grad,
                                    T* hidden_products_grad, T* hidden, Index size, int units) {
  const Unit unit(kind, units);
  if (unit.at >= size) return;
  float for_hidden = widen(output_grad[unit.at]) + (carried_grad ? carried_grad[unit.at] : 0);
  float output;
  if (kind == kLstm) {
    const float before = memory_before[unit.at];
    const auto [admit, retain, candidate, emit, cell, squashed] =
        Lstm(products, bias, before, unit);
    const float for_cell = memory_grad[unit.at] + for_hidden * emit * (1 - squashed * squashed);
    products_grad[unit.gate(0)] = narrow<T>(for_cell * candidate * admit * (1 - admit));
    products_grad[unit.gate(1)] = narrow<T>(for_cell * before * retain * (1 - retain));
    products_grad[unit.gate(2)] = narrow<T>(for_cell * admit * (1 - candidate * candidate));
    products_grad[unit.gate(3)] = narrow<T>(for_hidden * squashed * emit * (1 - emit));
    memory_grad[unit.at] = for_cell * retain;
    output = emit * squashed;
  } else if (kind == kGru) {
    const float before = memory_before[unit.at];
    const auto [reset, retain, recalled, candidate, after] =
        Gru(products, hidden_products, bias, before, unit);
    for_hidden += memory_grad[unit.at];
    const float for_candidate = for_hidden * (1 - retain) * (1 - candidate * candidate);
    products_grad[unit.gate(0)] = hidden_products_grad[unit.gate(0)] =
        narrow<T>(for_candidate * recalled * reset * (1 - reset));
    products_grad[unit.gate(1)] = hidden_products_grad[unit.gate(1)] =
        narrow<T>(for_hidden * (before - candidate) * retain * (1 - retain));
    products_grad[unit.gate(2)] = narrow<T>(for_candidate);
    hidden_products_grad[unit.gate(2)] = narrow<T>(for_candidate * reset);
    memory_grad[unit.at] = for_hidden * retain;
    output = after;
  } else {
    output = elman(kind, unit.sum(products, bias, 0));
    const float rectified = output <= 0 ? 0 : for_hidden;
    products_grad[unit.at] =
        narrow<T>(kind == kTanh ? for_hidden * (1 - output * output) : rectified);
  }
  if (hidden) hidden[unit.at] = narrow<T>(output);
}
