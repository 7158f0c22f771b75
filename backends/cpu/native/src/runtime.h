// What every kernel gets from the runtime library: threads and scratch memory.
#pragma once

#include <stddef.h>
#include <stdint.h>

#define ALWAYS_INLINE inline __attribute__((always_inline))
#define EXPORTED extern "C" __attribute__((visibility("default")))
#define INLINED __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 32")

using Index = int64_t;

struct Runtime {
  int (*threads)();
  void (*run)(Index tasks, void (*task)(void* context, Index number), void* context);
  void* (*allocate)(size_t bytes);  // Aligned to a cache line. Null if there is no memory.
  void (*release)(void* block);
};

inline const Runtime* runtime;

struct OutOfMemory {};

template <typename T>
constexpr T smaller(T a, T b) {
  return b < a ? b : a;
}

template <typename T>
constexpr T larger(T a, T b) {
  return a < b ? b : a;
}

constexpr Index divide_up(Index a, Index b) { return (a + b - 1) / b; }
constexpr Index round_up(Index a, Index b) { return divide_up(a, b) * b; }

// The size of the fewest equal pieces, none above `limit`, that cover `total`.
constexpr Index even_piece(Index total, Index limit) {
  return larger<Index>(divide_up(total, larger<Index>(divide_up(total, limit), 1)), 1);
}

// Uninitialised memory from the buffer pool.
template <typename T>
class Scratch {
 public:
  explicit Scratch(Index count) : data_(static_cast<T*>(runtime->allocate(count * sizeof(T)))) {
    if (!data_) throw OutOfMemory{};
  }
  Scratch(const Scratch&) = delete;
  ~Scratch() { runtime->release(data_); }
  operator T*() const { return data_; }

 private:
  T* data_;
};

// Like Scratch, but on the stack if there are few enough elements.
template <typename T, Index kFew>
class SmallScratch {
 public:
  explicit SmallScratch(Index count)
      : data_(count <= kFew ? few_ : static_cast<T*>(runtime->allocate(count * sizeof(T)))) {
    if (!data_) throw OutOfMemory{};
  }
  SmallScratch(const SmallScratch&) = delete;
  ~SmallScratch() {
    if (data_ != few_) runtime->release(data_);
  }
  operator T*() const { return data_; }

 private:
  alignas(64) T few_[kFew];
  T* data_;
};

// Work is counted in elements streamed, of which a core does a few per nanosecond.
constexpr Index kWorkPerThread = 16384;

// How many threads this much work can keep busy.
inline Index threads_for(Index work) {
  if (work < 2 * kWorkPerThread) return 1;
  return smaller<Index>(runtime->threads(), work / kWorkPerThread);
}

// Calls task(0) to task(count - 1), in any order and on any threads.
template <typename Task>
void run_tasks(Index count, const Task& task) {
  if (count == 1) return task(0);
  struct Job {
    const Task& task;
    bool failed;
  } job{task, false};
  const auto run_one = [](void* context, Index number) {
    Job& job = *static_cast<Job*>(context);
    try {
      job.task(number);
    } catch (OutOfMemory) {
      __atomic_store_n(&job.failed, true, __ATOMIC_RELAXED);
    }
  };
  runtime->run(count, run_one, &job);
  if (job.failed) throw OutOfMemory{};
}

// Calls body(part, begin, end) for `parts` ranges that cover [0, count).
template <typename Body>
void run_parts(Index parts, Index count, const Body& body) {
  run_tasks(parts,
            [&](Index part) { body(part, count * part / parts, count * (part + 1) / parts); });
}

// Calls body(begin, end) for ranges that cover [0, count).
template <typename Body>
void parallel_for(Index count, Index work_per_item, const Body& body) {
  const Index work = count * work_per_item, threads = threads_for(work);
  // Several ranges each, if they are long enough, let a thread that is ahead help one behind.
  const Index each = threads > 1 && work > 32 * kWorkPerThread * threads ? 4 : 1;
  run_parts(smaller(count, threads * each), count,
            [&](Index, Index begin, Index end) { body(begin, end); });
}

template <int N>
struct Constant {
  static constexpr int value = N;
};

template <int... Numbers>
struct Sequence {};

// The Sequence 0, 1, ..., Count - 1.
template <int Count, int... Numbers>
struct CountTo : CountTo<Count - 1, Count - 1, Numbers...> {};
template <int... Numbers>
struct CountTo<0, Numbers...> : Sequence<Numbers...> {};

// Calls body(Constant<count>), for a count from 1 to Max.
template <int Max, typename Body>
ALWAYS_INLINE void with_constant(Index count, const Body& body) {
  if constexpr (Max > 1) {
    if (count < Max) return with_constant<Max - 1>(count, body);
  }
  body(Constant<Max>{});
}
