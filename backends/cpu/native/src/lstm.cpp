// One LSTM layer in one direction, over a whole sequence.
//
// Hidden units are taken a vector at a time, called a block. For each block, time and example,
// forward leaves a record for backward: the four gates and the cell state.

#if __GNUC__ >= 12
#pragma GCC optimize("O2")  // As fast here as O3, and quicker to build.
#endif

#include "binding.h"
#include "maths_gates.h"
#include "panels.h"

namespace {

using gating::sigmoid;
using gating::tanh;
using panels::Packed;
using panels::Rows;
using panels::Sheet;
using Input = Strided<const float>;
using Values = Dense<const float>;

constexpr int kGates = 4;
constexpr Index kAdmit = 0, kRetain = kLanes, kCandidate = 2 * kLanes, kEmit = 3 * kLanes;
constexpr Index kCell = kGates * kLanes, kRecord = kCell + kLanes;

constexpr Index kFloatsInOwnCache = 1 << 16, kFloatsInSharedCache = 1 << 20;

struct Range {
  Index begin, end;

  Index size() const { return end - begin; }
  Range part(Index number, Index parts) const {
    return {begin + size() * number / parts, begin + size() * (number + 1) / parts};
  }
  Index in_turn(Index turn, bool backwards) const {
    return backwards ? end - 1 - turn : begin + turn;
  }
};

Matrix as_matrix(const Input& x) {
  return {x.data, x.size(0), x.size(1), x.stride(0), x.stride(1)};
}

// One time step of (steps, batch, features).
Matrix step_of(const Input& x, Index time) {
  return {x.data + time * x.stride(0), x.size(1), x.size(2), x.stride(1), x.stride(2)};
}

// The columns that some vectors cover.
Range columns_of(Range vectors, Index width) {
  return {vectors.begin * kLanes, smaller(vectors.end * kLanes, width)};
}

// The sizes of a call, and how threads share a step: by examples, by blocks, or both.
struct Layer {
  Index steps, batch, features, units, blocks;
  bool reverse;
  Index example_parts, block_parts;

  Layer(const Input& x, Index units, bool reverse)
      : steps(x.size(0)),
        batch(x.size(1)),
        features(x.size(2)),
        units(units),
        blocks(divide_up(units, kLanes)),
        reverse(reverse) {
    // Threads that split the examples never wait for each other, but each reads all the weights.
    const Index work = (batch + 2) * blocks * kGates * (features + units + 4 * kLanes);
    const Index threads = threads_for(work * steps), in_step = threads_for(work);
    const Index fewest = weights() <= kFloatsInOwnCache      ? 4
                         : weights() <= kFloatsInSharedCache ? 24
                                                             : 96;
    const bool by_examples = in_step == 1 || batch >= fewest * threads;
    block_parts = by_examples ? 1 : smaller(in_step, blocks);
    example_parts = smaller((by_examples ? threads : in_step) / block_parts, divide_up(batch, 4));
  }

  Index weights() const { return kGates * units * (features + units); }
  Index first_time() const { return reverse ? steps - 1 : 0; }
  Index before(Index time) const { return reverse ? time + 1 : time - 1; }

  // The times that share a chunk of this length. Chunks start at multiples of the length.
  Range chunk_at(Index time, Index length) const {
    const Index begin = time / length * length;
    return {begin, smaller(begin + length, steps)};
  }

  Range block_part(Index number) const { return Range{0, blocks}.part(number, block_parts); }

  // Calls body(turn, examples, number of the block part). Each turn sees all of the one before.
  template <typename Body>
  void for_each_turn(Index turns, const Body& body) const {
    const Index together = block_parts == 1 ? turns : 1;
    for (Index start = 0; start < turns; start += together) {
      run_tasks(example_parts * block_parts, [&](Index task) {
        const Range examples = Range{0, batch}.part(task / block_parts, example_parts);
        for (Index turn = start; turn < start + together; ++turn) {
          body(turn, examples, task % block_parts);
        }
      });
    }
  }
};

// Packs the rows of a weight that feed one block, as columns in the order of a record.
void pack_block(const Matrix& weight, Index block, const Packed& packed) {
  const Index units = weight.rows / kGates, unit = block * kLanes;
  const Scratch<float> gate_alone(weight.columns * kLanes);
  for (int gate = 0; gate < kGates; ++gate) {
    const Index lanes = lanes_of(units - unit);
    Packed{gate_alone, weight.columns, lanes}.pack(
        weight.block(gate * units + unit, 0, lanes, weight.columns).transposed());
    const Rows to = packed.from(gate * kLanes);
    for (Index k = 0; k < weight.columns; ++k) store(to[k], load(gate_alone + k * kLanes));
  }
}

// Turns the sums in some records into gates, and moves the two states on by a step.
void advance(Rows records, Index count, const Vec (&bias)[kGates], int lanes, Rows cells,
             Rows hidden) {
  // Two loops, so that the processor overlaps the long chains of neighbouring examples.
  for (Index row = 0; row < count; ++row) {
    float* record = records[row];
    UNROLLED for (int gate = 0; gate < kGates; ++gate) {
      const Vec sum = load(record + gate * kLanes) + bias[gate];
      store(record + gate * kLanes, gate * kLanes == kCandidate ? tanh(sum) : sigmoid(sum));
    }
  }
  for (Index row = 0; row < count; ++row) {
    float* record = records[row];
    const Vec cell = load(record + kRetain) * load(cells[row], lanes) +
                     load(record + kAdmit) * load(record + kCandidate);
    store(record + kCell, cell);
    store(cells[row], cell, lanes);
    store(hidden[row], load(record + kEmit) * tanh(cell), lanes);
  }
}

// `out` is the hidden state at each time, and then the final cell state.
bool lstm(Values x, Values first_hidden, Values first_cell, Input weight_ih, Input weight_hh,
          Optional<const float> bias, bool reverse, Dense<float> out, Optional<float> kept) {
  const Layer layer(x, out.size(2), reverse);
  const Index batch = layer.batch, features = layer.features, units = layer.units;
  // The inputs of several steps make one product, of enough rows to pay for reading its weights.
  const Index enough_rows = layer.weights() <= kFloatsInSharedCache ? 96 : 256;
  const Index chunk = even_piece(layer.steps, larger<Index>(enough_rows / batch, 1));
  const Index window = kept ? layer.steps : chunk;
  const Scratch<float> passing(kept ? 0 : layer.blocks * window * batch * kRecord);
  const Rows records = {kept ? kept.data : passing, kRecord};
  const Rows states = {out.data, units}, cells = states.from(layer.steps * batch, 0);
  copy_row(cells.data, first_cell.data, 1, batch * units);

  const Scratch<float> weights(layer.blocks * (features + units) * kCell);
  const auto for_input = [&](Index block) {
    return Packed{weights + block * (features + units) * kCell, features, kCell};
  };
  const auto for_hidden = [&](Index block) {
    return Packed{for_input(block).data + features * kCell, units, kCell};
  };
  parallel_for(layer.blocks, (features + units) * kCell, [&](Index begin, Index end) {
    for (Index block = begin; block < end; ++block) {
      pack_block(as_matrix(weight_ih), block, for_input(block));
      pack_block(as_matrix(weight_hh), block, for_hidden(block));
    }
  });

  layer.for_each_turn(layer.steps, [&](Index turn, Range examples, Index part) {
    const Index time = Range{0, layer.steps}.in_turn(turn, reverse), count = examples.size();
    const Range times = layer.chunk_at(time, chunk), blocks = layer.block_part(part);
    const float* previous = turn ? states[layer.before(time) * batch] : first_hidden.data;
    const Matrix hidden = {previous + examples.begin * units, count, units, units, 1};
    const bool is_one_product = count == batch;
    for (Index block = blocks.begin; block < blocks.end; ++block) {
      const auto records_at = [&](Index time) {
        return records.from((block * window + time % window) * batch + examples.begin, 0);
      };
      if (time == times.in_turn(0, reverse)) {
        const Index together = is_one_product ? times.size() : 1;
        for (Index start = times.begin; start < times.end; start += together) {
          const Matrix rows = {x.data + (start * batch + examples.begin) * features,
                               together * count, features, features, 1};
          panels::multiply(rows, for_input(block), records_at(start), false);
        }
      }
      panels::multiply(hidden, for_hidden(block), records_at(time), true);
      const Index unit = block * kLanes;
      const int lanes = lanes_of(units - unit);
      Vec biases[kGates] = {};
      for (int gate = 0; bias && gate < kGates; ++gate) {
        biases[gate] = load(bias.data + gate * units + unit, lanes);
      }
      advance(records_at(time), count, biases, lanes, cells.from(examples.begin, unit),
              states.from(time * batch + examples.begin, unit));
    }
  });
  return true;
}

// A weight that is the right-hand factor of a product whose columns threads share.
class SharedWeight {
 public:
  SharedWeight(const Matrix& weight, Index parts)
      : depth_(weight.rows),
        width_(weight.columns),
        parts_(parts),
        data_(Packed::size(depth_, width_)) {
    parallel_for(parts, depth_ * width_ / larger<Index>(parts, 1), [&](Index begin, Index end) {
      for (Index part = begin; part < end; ++part) {
        packed(part).pack(weight.block(0, columns(part).begin, depth_, columns(part).size()));
      }
    });
  }

  // Sets one part's columns of `out`.
  void multiply(const Matrix& a, Index part, Rows out) const {
    panels::multiply(a, packed(part), out.from(0, columns(part).begin), false);
  }

 private:
  Range columns(Index part) const {
    return columns_of(Range{0, divide_up(width_, kLanes)}.part(part, parts_), width_);
  }
  Packed packed(Index part) const {
    return {data_ + columns(part).begin * depth_, depth_, columns(part).size()};
  }

  Index depth_, width_, parts_;
  Scratch<float> data_;
};

// Rows an odd number of cache lines apart do not compete for the same sets of the cache.
Index spread_out(Index width) { return (divide_up(width, 16) | 1) * 16; }

// What backward knows of a chunk of steps. It goes through the sequence chunk by chunk, so that the
// gradients of the gates' sums, the slopes, are still in cache for the gradients of the weights.
struct Chunk {
  const Layer& layer;
  const Input &grad, &x;
  const float *first_hidden, *first_cell, *kept;

  const Index steps = even_piece(layer.steps, larger<Index>(panels::kMaxDepth / layer.batch, 1));
  const Index rows = steps * layer.batch;
  const Sheet slopes{rows, spread_out(kGates * layer.units)};
  // These two are carried from step to step.
  const Sheet hidden_grad{layer.batch, layer.units}, cell_grad{layer.batch, layer.units};
  // What each row of the chunk read.
  const Scratch<float> hidden_memory{Packed::size(rows, layer.units)};
  const Scratch<float> input_memory{Packed::size(rows, layer.features)};
  const Packed hiddens = {hidden_memory, rows, layer.units};
  const Packed inputs = {input_memory, rows, layer.features};

  void start_at_the_end() const {
    const Matrix last = step_of(grad, layer.steps);
    for (Index row = 0; row < layer.batch; ++row) {
      fill(hidden_grad[row], hidden_grad.step, 0);
      fill(cell_grad[row], cell_grad.step, 0);
      copy_row(cell_grad[row], last.at(row, 0), last.column_step, layer.units);
    }
  }

  const float* records_at(Index block, Index time) const {
    return kept + (block * layer.steps + time) * layer.batch * kRecord;
  }

  // Finds the slopes of one step, whose rows in the chunk start at `top`, and notes the hidden
  // state that it read.
  __attribute__((noinline)) void go_back(Index time, Index top, Range examples, Index block) const {
    const Index units = layer.units, unit = block * kLanes;
    const int lanes = lanes_of(units - unit);
    const Matrix given = step_of(grad, time);
    const Rows read = hiddens.from(unit);
    const bool is_first = time == layer.first_time();
    const float* records = records_at(block, time);
    const float* earlier = is_first ? nullptr : records_at(block, layer.before(time));
    for (Index row = examples.begin; row < examples.end; ++row) {
      Vec old_cell, old_hidden;
      if (is_first) {
        old_cell = load(first_cell + row * units + unit, lanes);
        old_hidden = load(first_hidden + row * units + unit, lanes);
      } else {
        old_cell = load(earlier + row * kRecord + kCell);
        old_hidden = load(earlier + row * kRecord + kEmit) * tanh(old_cell);
      }
      store(read[top + row], old_hidden);

      const float* record = records + row * kRecord;
      const Vec admit = load(record + kAdmit), retain = load(record + kRetain);
      const Vec candidate = load(record + kCandidate), emit = load(record + kEmit);
      const Vec squashed = tanh(load(record + kCell));
      const Vec by_hidden = load(hidden_grad[row] + unit) +
                            load_strided(given.at(row, unit), given.column_step, lanes);
      const Vec by_cell =
          load(cell_grad[row] + unit) + by_hidden * emit * (1.0f - squashed * squashed);
      store(cell_grad[row] + unit, by_cell * retain);
      float* to = slopes[top + row] + unit;
      store(to, by_cell * candidate * admit * (1.0f - admit), lanes);
      store(to + units, by_cell * old_cell * retain * (1.0f - retain), lanes);
      store(to + 2 * units, by_cell * admit * (1.0f - candidate * candidate), lanes);
      store(to + 3 * units, by_hidden * squashed * emit * (1.0f - emit), lanes);
    }
  }

  __attribute__((noinline)) void note_inputs(Index time, Index top, Range examples,
                                             Range vectors) const {
    const Matrix given = step_of(x, time);
    for (Index column = vectors.begin * kLanes; column < vectors.end * kLanes; column += kLanes) {
      const Rows to = inputs.from(column);
      const int lanes = lanes_of(given.columns - column);
      for (Index row = examples.begin; row < examples.end; ++row) {
        store(to[top + row], load_strided(given.at(row, column), given.column_step, lanes));
      }
    }
  }
};

void sum_rows(const Matrix& x, float* out, bool adds) {
  for (Index column = 0; column < x.columns; column += kLanes) {
    const int lanes = lanes_of(x.columns - column);
    Vec sum = {};
    for (Index row = 0; row < x.rows; ++row) sum += load(x.at(row, column), lanes);
    store(out + column, adds ? sum + load(out + column, lanes) : sum, lanes);
  }
}

bool lstm_backward(Input grad, Input x, Values first_hidden, Values first_cell, Input weight_ih,
                   Input weight_hh, bool reverse, Values kept, Optional<float> x_grad,
                   Optional<float> hidden_grad, Optional<float> cell_grad,
                   Optional<float> weight_ih_grad, Optional<float> weight_hh_grad,
                   Optional<float> bias_grad) {
  const Layer layer(x, grad.size(2), reverse);
  const Index batch = layer.batch, features = layer.features, units = layer.units;
  const Index gates = kGates * units, feature_vectors = divide_up(features, kLanes);
  const Chunk chunk = {layer, grad, x, first_hidden.data, first_cell.data, kept.data};
  chunk.start_at_the_end();
  const Index threads = threads_for(layer.weights() * (chunk.rows + kLanes) / kLanes);
  const Index feature_parts = x_grad ? smaller(threads, divide_up(features, panels::kWidth)) : 0;
  const SharedWeight to_hidden(as_matrix(weight_hh), layer.block_parts);
  const SharedWeight to_input(as_matrix(weight_ih).block(0, 0, x_grad ? gates : 0, features),
                              feature_parts);

  const Range chunks = {0, divide_up(layer.steps, chunk.steps)};
  for (Index done = 0; done < chunks.size(); ++done) {
    const Range times = layer.chunk_at(chunks.in_turn(done, !reverse) * chunk.steps, chunk.steps);
    const auto top_at = [&](Index turn) {
      return (times.in_turn(turn, !reverse) - times.begin) * batch;
    };
    // A turn first carries the slopes of the turn before to the hidden state, so one more ends it.
    const bool carries_on = done + 1 < chunks.size() || hidden_grad;
    layer.for_each_turn(times.size() + carries_on, [&](Index turn, Range examples, Index part) {
      if (turn) {
        const Rows later = chunk.slopes.from(top_at(turn - 1) + examples.begin, 0);
        to_hidden.multiply(later.matrix(examples.size(), gates), part,
                           chunk.hidden_grad.from(examples.begin, 0));
      }
      if (turn == times.size()) return;
      const Index time = times.in_turn(turn, !reverse);
      const Range blocks = layer.block_part(part);
      for (Index block = blocks.begin; block < blocks.end; ++block) {
        chunk.go_back(time, top_at(turn), examples, block);
      }
      if (weight_ih_grad) {
        chunk.note_inputs(time, top_at(turn), examples,
                          Range{0, feature_vectors}.part(part, layer.block_parts));
      }
    });

    const Index rows = times.size() * batch;
    run_tasks(threads, [&](Index task) {
      // A few gates at a time, whose slopes then stay in cache for all three gradients.
      constexpr Index kGatesTogether = 96;
      const Range own = Range{0, gates}.part(task, threads);
      for (Index gate = own.begin; gate < own.end; gate += kGatesTogether) {
        const Index count = smaller(kGatesTogether, own.end - gate);
        const Matrix slopes = chunk.slopes.from(0, gate).matrix(rows, count);
        if (bias_grad) sum_rows(slopes, bias_grad.data + gate, done);
        if (weight_ih_grad) {
          const Rows to = {weight_ih_grad.data + gate * features, features};
          panels::multiply(slopes.transposed(), chunk.inputs, to, done);
        }
        if (weight_hh_grad) {
          const Rows to = {weight_hh_grad.data + gate * units, units};
          panels::multiply(slopes.transposed(), chunk.hiddens, to, done);
        }
      }
    });
    if (x_grad) {
      // Parts of the features may differ in width, so there are enough tasks to even them out.
      const Index row_parts = smaller(threads, divide_up(rows, 4 * panels::kRows));
      run_tasks(row_parts * feature_parts, [&](Index task) {
        const Range own = Range{0, rows}.part(task / feature_parts, row_parts);
        const Rows to = {x_grad.data + (times.begin * batch + own.begin) * features, features};
        to_input.multiply(chunk.slopes.from(own.begin, 0).matrix(own.size(), gates),
                          task % feature_parts, to);
      });
    }
  }
  for (Index row = 0; row < batch; ++row) {
    if (hidden_grad) copy_row(hidden_grad.data + row * units, chunk.hidden_grad[row], 1, units);
    if (cell_grad) copy_row(cell_grad.data + row * units, chunk.cell_grad[row], 1, units);
  }
  return true;
}

}  // namespace

EXPORT_KERNELS(KERNEL(lstm), KERNEL(lstm_backward))
