// What each kind of recurrent cell does between the products of a step.
//
// Hidden units are taken a vector at a time, called a block. Each block, time and example has a
// record of a few vectors, in which the products are summed and which is then left for backward.
#pragma once

#include "maths_gates.h"
#include "panels.h"

namespace cells {

using gating::sigmoid;
using gating::tanh;
using panels::Rows;

// One block of one step, for some examples. The rows of all that follows start at the first of
// them.
struct Block {
  Index examples, units;
  int lanes;
  Rows records;

  Vec bias_of(const float* bias, int gate) const {
    return bias ? load(bias + gate * units, lanes) : Vec{};
  }
};

struct Forward : Block {
  const float* bias;
  Rows old_hidden, hidden, cell;
};

struct Backward : Block {
  Rows earlier;  // The records of the step before, or null at the first step.
  Rows first_hidden, first_cell;
  Matrix output_grad;
  Rows product_grad;  // What reaches the hidden state through the next step's product.
  Rows carried_grad;  // What goes round that product. It is moved back a step.
  Rows slopes;        // Gets the gradients of the products.
  Rows old_hidden;    // Gets the hidden state that the step read.

  ALWAYS_INLINE Vec hidden_grad(Index row) const {
    return load(product_grad[row]) +
           load_strided(output_grad.at(row, 0), output_grad.column_step, lanes);
  }
  ALWAYS_INLINE void set_slope(Index row, int gate, Vec slope) const {
    store(slopes[row] + gate * units, slope, lanes);
  }
  // For a cell whose records hold the hidden state at this place.
  ALWAYS_INLINE Vec recall_hidden(Index row, Index place) const {
    const Vec old = earlier.data ? load(earlier[row] + place) : load(first_hidden[row], lanes);
    store(old_hidden[row], old);
    return old;
  }
};

struct Cell {
  int gates;
  Index record;
  // Otherwise the two products are added, and share a bias and slopes. See `gru` for the layout.
  bool separates_products;
  void (*advance)(Forward);
  void (*go_back)(Backward);
};

// Forward takes two loops, so that the processor overlaps the long chains of neighbouring examples.
namespace lstm {

constexpr int kGates = 4;
constexpr Index kAdmit = 0, kRetain = kLanes, kCandidate = 2 * kLanes, kEmit = 3 * kLanes;
constexpr Index kCell = kGates * kLanes, kRecord = kCell + kLanes;

inline void advance(const Forward step) {
  Vec bias[kGates];
  for (int gate = 0; gate < kGates; ++gate) bias[gate] = step.bias_of(step.bias, gate);
  for (Index row = 0; row < step.examples; ++row) {
    float* record = step.records[row];
    UNROLLED for (int gate = 0; gate < kGates; ++gate) {
      const Vec sum = load(record + gate * kLanes) + bias[gate];
      store(record + gate * kLanes, gate * kLanes == kCandidate ? tanh(sum) : sigmoid(sum));
    }
  }
  for (Index row = 0; row < step.examples; ++row) {
    float* record = step.records[row];
    const Vec cell = load(record + kRetain) * load(step.cell[row], step.lanes) +
                     load(record + kAdmit) * load(record + kCandidate);
    store(record + kCell, cell);
    store(step.cell[row], cell, step.lanes);
    store(step.hidden[row], load(record + kEmit) * tanh(cell), step.lanes);
  }
}

inline void go_back(const Backward step) {
  for (Index row = 0; row < step.examples; ++row) {
    Vec old_cell;
    if (step.earlier.data) {
      old_cell = load(step.earlier[row] + kCell);
      store(step.old_hidden[row], load(step.earlier[row] + kEmit) * tanh(old_cell));
    } else {
      old_cell = load(step.first_cell[row], step.lanes);
      store(step.old_hidden[row], load(step.first_hidden[row], step.lanes));
    }
    const float* record = step.records[row];
    const Vec admit = load(record + kAdmit), retain = load(record + kRetain);
    const Vec candidate = load(record + kCandidate), emit = load(record + kEmit);
    const Vec squashed = tanh(load(record + kCell)), by_hidden = step.hidden_grad(row);
    const Vec by_cell =
        load(step.carried_grad[row]) + by_hidden * emit * (1.0f - squashed * squashed);
    store(step.carried_grad[row], by_cell * retain);
    step.set_slope(row, 0, by_cell * candidate * admit * (1.0f - admit));
    step.set_slope(row, 1, by_cell * old_cell * retain * (1.0f - retain));
    step.set_slope(row, 2, by_cell * admit * (1.0f - candidate * candidate));
    step.set_slope(row, 3, by_hidden * squashed * emit * (1.0f - emit));
  }
}

}  // namespace lstm

// The hidden state's product follows the input's, in a record, in the bias and in the slopes.
namespace gru {

constexpr int kGates = 3;
constexpr Index kReset = 0, kRetain = kLanes, kCandidate = 2 * kLanes, kProduct = kGates * kLanes;
constexpr Index kHidden = kProduct, kRecalled = kProduct + kCandidate, kRecord = 2 * kProduct;

inline void advance(const Forward step) {
  Vec bias[2 * kGates];
  for (int gate = 0; gate < 2 * kGates; ++gate) bias[gate] = step.bias_of(step.bias, gate);
  for (Index row = 0; row < step.examples; ++row) {
    UNROLLED for (int gate = 0; gate < 2; ++gate) {
      float* at = step.records[row] + gate * kLanes;
      store(at, sigmoid(load(at) + load(at + kProduct) + (bias[gate] + bias[kGates + gate])));
    }
  }
  for (Index row = 0; row < step.examples; ++row) {
    float* record = step.records[row];
    const Vec recalled = load(record + kRecalled) + bias[kGates + 2];
    const Vec candidate =
        tanh(load(record + kCandidate) + bias[2] + load(record + kReset) * recalled);
    const Vec old = load(step.old_hidden[row], step.lanes);
    const Vec hidden = candidate + load(record + kRetain) * (old - candidate);
    store(record + kRecalled, recalled);
    store(record + kCandidate, candidate);
    store(record + kHidden, hidden);
    store(step.hidden[row], hidden, step.lanes);
  }
}

inline void go_back(const Backward step) {
  for (Index row = 0; row < step.examples; ++row) {
    const float* record = step.records[row];
    const Vec reset = load(record + kReset), retain = load(record + kRetain);
    const Vec candidate = load(record + kCandidate), old = step.recall_hidden(row, kHidden);
    const Vec by_hidden = step.hidden_grad(row) + load(step.carried_grad[row]);
    const Vec by_candidate = by_hidden * (1.0f - retain) * (1.0f - candidate * candidate);
    const Vec by_reset = by_candidate * load(record + kRecalled) * reset * (1.0f - reset);
    const Vec by_retain = by_hidden * (old - candidate) * retain * (1.0f - retain);
    store(step.carried_grad[row], by_hidden * retain);
    UNROLLED for (int first = 0; first <= kGates; first += kGates) {
      step.set_slope(row, first, by_reset);
      step.set_slope(row, first + 1, by_retain);
      step.set_slope(row, first + 2, first ? by_candidate * reset : by_candidate);
    }
  }
}

}  // namespace gru

// A record is just the hidden state.
namespace elman {

template <bool Rectifies>
void advance(const Forward step) {
  const Vec bias = step.bias_of(step.bias, 0);
  for (Index row = 0; row < step.examples; ++row) {
    const Vec sum = load(step.records[row]) + bias;
    const Vec hidden = Rectifies ? gating::at_least(sum, 0) : tanh(sum);
    store(step.records[row], hidden);
    store(step.hidden[row], hidden, step.lanes);
  }
}

template <bool Rectifies>
void go_back(const Backward step) {
  for (Index row = 0; row < step.examples; ++row) {
    const Vec hidden = load(step.records[row]), grad = step.hidden_grad(row);
    step.recall_hidden(row, 0);
    step.set_slope(
        row, 0, Rectifies ? select(hidden <= 0.0f, Vec{}, grad) : grad * (1.0f - hidden * hidden));
  }
}

}  // namespace elman

// By the numbers in backends/recurrent.py.
constexpr Cell kCells[] = {
    {lstm::kGates, lstm::kRecord, false, lstm::advance, lstm::go_back},
    {gru::kGates, gru::kRecord, true, gru::advance, gru::go_back},
    {1, kLanes, false, elman::advance<false>, elman::go_back<false>},
    {1, kLanes, false, elman::advance<true>, elman::go_back<true>},
};

}  // namespace cells
