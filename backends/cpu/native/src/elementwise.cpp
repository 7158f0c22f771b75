// Runs a generated formula over broadcast operands.

#include "binding.h"
#include "formula.h"

namespace {

constexpr int kMaxArity = 8;

// The result's dimensions, innermost first, with neighbours merged where every operand allows.
struct Loops {
  static constexpr int kMaxDepth = 8;
  int depth = 0;
  Index counts[kMaxDepth] = {1};
  Index steps[kMaxDepth][kMaxArity] = {};

  // Returns false if the shapes do not broadcast, or need too many loops.
  bool plan(const Dense<float>& out, const List<Operand>& operands) {
    for (int dim = -1; dim >= -out.ndim; --dim) {
      Index step[kMaxArity] = {};
      bool continues = depth > 0;
      for (int each = 0; each < operands.count; ++each) {
        const Operand& operand = operands[each];
        const bool moves = dim >= -operand.ndim && operand.size(dim) != 1;
        if (moves && operand.size(dim) != out.size(dim)) return false;
        step[each] = moves ? operand.stride(dim) : 0;
        continues = continues && step[each] == steps[depth - 1][each] * counts[depth - 1];
      }
      if (out.size(dim) == 1) continue;
      if (continues) {
        counts[depth - 1] *= out.size(dim);
        continue;
      }
      if (depth == kMaxDepth) return false;
      __builtin_memcpy(steps[depth], step, sizeof step);
      counts[depth++] = out.size(dim);
    }
    return true;
  }
};

// Hands the formula its operands as it takes them: a repeated value as a vector of copies, and a
// strided row gathered a piece at a time.
class Rows {
 public:
  Rows(Formula formula, int arity, const Index* steps)
      : formula_(formula), arity_(arity), steps_(steps) {
    for (int each = 0; each < arity; ++each) {
      operands_[each] = {staged_[each], steps[each] ? -1 : 0};
      if (steps[each] != 0 && steps[each] != 1) piece_ = kStaged;
    }
  }

  void map(float* out, Index length, const float* const* starts) {
    for (Index done = 0, count; done < length; done += count) {
      count = smaller(piece_, length - done);
      for (int each = 0; each < arity_; ++each) {
        const Index step = steps_[each];
        if (step == 1) {
          operands_[each].from = starts[each] + done;
        } else if (step == 0) {
          store(staged_[each], constant(*starts[each]));
        } else {
          copy_row(staged_[each], starts[each] + done * step, step, count);
        }
      }
      formula_(out + done, count, operands_);
    }
  }

 private:
  static constexpr Index kStaged = 256;
  const Formula formula_;
  const int arity_;
  const Index* const steps_;
  Index piece_ = INT64_MAX;
  FormulaOperand operands_[kMaxArity];
  alignas(Vec) float staged_[kMaxArity][kStaged];
};

// `address` is that of a Formula with as many operands as are given.
bool map(Index address, Dense<float> out, List<Operand> operands) {
  Loops loops;
  if (operands.count > kMaxArity || !loops.plan(out, operands)) return false;
  const Index count = out.count(), width = loops.counts[0];
  parallel_for(divide_up(count, kLanes), kLanes, [&](Index begin, Index end) {
    const Index stop = smaller(end * kLanes, count);
    Index place = begin * kLanes, position[Loops::kMaxDepth] = {};
    for (Index rest = place, loop = 0; loop < loops.depth; rest /= loops.counts[loop++]) {
      position[loop] = rest % loops.counts[loop];
    }
    const int arity = operands.count;
    Rows rows(reinterpret_cast<Formula>(address), arity, loops.steps[0]);
    while (place < stop) {
      const float* starts[kMaxArity];
      for (int each = 0; each < arity; ++each) {
        starts[each] = operands[each].data ? operands[each].data : &operands[each].number;
        for (int loop = 0; loop < loops.depth; ++loop) {
          starts[each] += position[loop] * loops.steps[loop][each];
        }
      }
      const Index length = smaller(width - position[0], stop - place);
      rows.map(out.data + place, length, starts);
      place += length;
      position[0] = 0;
      for (int loop = 1; loop < loops.depth && ++position[loop] == loops.counts[loop]; ++loop) {
        position[loop] = 0;
      }
    }
  });
  return true;
}

}  // namespace

EXPORT_KERNELS(KERNEL(map))
