// One recurrent layer in one direction, over a whole sequence. See cells.h for blocks and records.

#if __GNUC__ >= 12
#pragma GCC optimize("O2")  // As fast here as O3, and quicker to build.
#endif

#include "binding.h"
#include "cells.h"
#include "panels.h"

namespace {

using cells::Cell;
using panels::Packed;
using panels::Rows;
using panels::Sheet;
using Input = Strided<const float>;
using Values = Dense<const float>;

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
  const Cell& cell;
  Index steps, batch, features, units, blocks;
  bool reverse;
  Index example_parts, block_parts;

  Layer(Index kind, const Input& x, Index units, bool reverse)
      : cell(cells::kCells[kind]),
        steps(x.size(0)),
        batch(x.size(1)),
        features(x.size(2)),
        units(units),
        blocks(divide_up(units, kLanes)),
        reverse(reverse) {
    // Threads that split the examples never wait for each other, but each reads all the weights.
    const Index work = (batch + 2) * blocks * cell.gates * (features + units + 4 * kLanes);
    const Index threads = threads_for(work * steps), in_step = threads_for(work);
    const Index fewest = weights() <= kFloatsInOwnCache      ? 4
                         : weights() <= kFloatsInSharedCache ? 24
                                                             : 96;
    const bool by_examples = in_step == 1 || batch >= fewest * threads;
    block_parts = by_examples ? 1 : smaller(in_step, blocks);
    example_parts = smaller((by_examples ? threads : in_step) / block_parts, divide_up(batch, 4));
  }

  Index gates() const { return cell.gates * units; }
  Index weights() const { return gates() * (features + units); }
  // Where the slopes of the hidden state's product start, among those of a row.
  Index hidden_slopes() const { return cell.separates_products ? gates() : 0; }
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
  const Index gates = packed.columns / kLanes;
  const Index units = weight.rows / gates, unit = block * kLanes;
  const Scratch<float> gate_alone(weight.columns * kLanes);
  for (int gate = 0; gate < gates; ++gate) {
    const Index lanes = lanes_of(units - unit);
    Packed{gate_alone, weight.columns, lanes}.pack(
        weight.block(gate * units + unit, 0, lanes, weight.columns).transposed());
    const Rows to = packed.from(gate * kLanes);
    for (Index k = 0; k < weight.columns; ++k) store(to[k], load(gate_alone + k * kLanes));
  }
}

// The kernels only read through these rows.
Rows rows_of(const float* data, Index step) { return {const_cast<float*>(data), step}; }

// `out` is the hidden state at each time, and then any final cell state.
bool recur(Index kind, Values x, Values first_hidden, Optional<const float> first_cell,
           Input weight_ih, Input weight_hh, Optional<const float> bias, bool reverse,
           Dense<float> out, Optional<float> kept) {
  const Layer layer(kind, x, out.size(2), reverse);
  const Cell& cell = layer.cell;
  const Index width = cell.gates * kLanes;
  const Index batch = layer.batch, features = layer.features, units = layer.units;
  // The inputs of several steps make one product, of enough rows to pay for reading its weights.
  const Index enough_rows = layer.weights() <= kFloatsInSharedCache ? 96 : 256;
  const Index chunk = even_piece(layer.steps, larger<Index>(enough_rows / batch, 1));
  const Index window = kept ? layer.steps : chunk;
  const Scratch<float> passing(kept ? 0 : layer.blocks * window * batch * cell.record);
  const Rows records = {kept ? kept.data : passing, cell.record};
  const Rows states = {out.data, units}, cells = states.from(layer.steps * batch, 0);
  if (first_cell) copy_row(cells.data, first_cell.data, 1, batch * units);

  const Scratch<float> weights(layer.blocks * (features + units) * width);
  const auto for_input = [&](Index block) {
    return Packed{weights + block * (features + units) * width, features, width};
  };
  const auto for_hidden = [&](Index block) {
    return Packed{for_input(block).data + features * width, units, width};
  };
  parallel_for(layer.blocks, (features + units) * width, [&](Index begin, Index end) {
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
      const Rows own = records_at(time);
      const bool apart = cell.separates_products;
      panels::multiply(hidden, for_hidden(block), own.from(0, apart ? width : 0), !apart);
      const Index unit = block * kLanes;
      cell.advance({{count, units, lanes_of(units - unit), own},
                    bias ? bias.data + unit : nullptr,
                    rows_of(hidden.data + unit, units),
                    states.from(time * batch + examples.begin, unit),
                    first_cell ? cells.from(examples.begin, unit) : Rows{}});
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
  const Sheet slopes{rows, spread_out(layer.hidden_slopes() + layer.gates())};
  // These two are carried from step to step.
  const Sheet hidden_grad{layer.batch, layer.units}, carried_grad{layer.batch, layer.units};
  // What each row of the chunk read.
  const Scratch<float> hidden_memory{Packed::size(rows, layer.units)};
  const Scratch<float> input_memory{Packed::size(rows, layer.features)};
  const Packed hiddens = {hidden_memory, rows, layer.units};
  const Packed inputs = {input_memory, rows, layer.features};

  void start_at_the_end() const {
    for (Index row = 0; row < layer.batch; ++row) {
      fill(hidden_grad[row], hidden_grad.step, 0);
      fill(carried_grad[row], carried_grad.step, 0);
      if (!first_cell) continue;
      const Matrix last = step_of(grad, layer.steps);
      copy_row(carried_grad[row], last.at(row, 0), last.column_step, layer.units);
    }
  }

  // Finds the slopes of one step, whose rows in the chunk start at `top`, and notes the hidden
  // state that it read.
  void go_back(Index time, Index top, Range examples, Index block) const {
    const Index units = layer.units, unit = block * kLanes, row = examples.begin;
    const auto records_at = [&](Index time) {
      return rows_of(kept, layer.cell.record)
          .from((block * layer.steps + time) * layer.batch + row, 0);
    };
    layer.cell.go_back({{examples.size(), units, lanes_of(units - unit), records_at(time)},
                        time == layer.first_time() ? Rows{} : records_at(layer.before(time)),
                        rows_of(first_hidden, units).from(row, unit),
                        first_cell ? rows_of(first_cell, units).from(row, unit) : Rows{},
                        step_of(grad, time).block(row, unit, examples.size(), kLanes),
                        hidden_grad.from(row, unit),
                        carried_grad.from(row, unit),
                        slopes.from(top + row, unit),
                        hiddens.from(unit).from(top + row, 0)});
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

bool recur_backward(Index kind, Input grad, Input x, Values first_hidden,
                    Optional<const float> first_cell, Input weight_ih, Input weight_hh,
                    bool reverse, Values kept, Optional<float> x_grad, Optional<float> hidden_grad,
                    Optional<float> cell_grad, Optional<float> weight_ih_grad,
                    Optional<float> weight_hh_grad, Optional<float> bias_grad) {
  const Layer layer(kind, x, grad.size(2), reverse);
  const Index batch = layer.batch, features = layer.features, units = layer.units;
  const Index gates = layer.gates(), feature_vectors = divide_up(features, kLanes);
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
        const Rows later =
            chunk.slopes.from(top_at(turn - 1) + examples.begin, layer.hidden_slopes());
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
        const Index hidden_gate = layer.hidden_slopes() + gate;
        const Matrix hidden_slopes = chunk.slopes.from(0, hidden_gate).matrix(rows, count);
        if (bias_grad) sum_rows(slopes, bias_grad.data + gate, done);
        if (bias_grad && hidden_gate != gate)
          sum_rows(hidden_slopes, bias_grad.data + hidden_gate, done);
        if (weight_ih_grad) {
          const Rows to = {weight_ih_grad.data + gate * features, features};
          panels::multiply(slopes.transposed(), chunk.inputs, to, done);
        }
        if (weight_hh_grad) {
          const Rows to = {weight_hh_grad.data + gate * units, units};
          panels::multiply(hidden_slopes.transposed(), chunk.hiddens, to, done);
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
    // With no cell state, what is carried belongs to the hidden state.
    for (Index unit = 0; hidden_grad && unit < units; ++unit) {
      hidden_grad.data[row * units + unit] =
          chunk.hidden_grad[row][unit] + (first_cell ? 0 : chunk.carried_grad[row][unit]);
    }
    if (cell_grad) copy_row(cell_grad.data + row * units, chunk.carried_grad[row], 1, units);
  }
  return true;
}

}  // namespace

EXPORT_KERNELS(KERNEL(recur), KERNEL(recur_backward))
