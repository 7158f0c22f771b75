// Random arrays. Each thread makes the four words of one counter value.

#include "philox.cuh"

// A graph reads the seed and the counter from `place`. Without one they come by value.
DEVICE Block block_of_thread(const Index* place, Word seed, Word counter) {
  return block_of_draw(place ? place[0] : seed, place ? place[1] : counter, thread_number());
}

template <typename T, typename Value, int kWidth>
DEVICE void store_for_thread(T* out, Index count, const Array<Value, kWidth>& values) {
  const Index first = thread_number() * kWidth;
  if (first + kWidth <= count) return store(out + first, values);
  UNROLLED for (int lane = 0; lane < kWidth; ++lane) {
    if (first + lane < count) out[first + lane] = values[lane];
  }
}

template <typename T>
KERNEL void draw(T* out, Index count, const Index* place, Word seed, Word counter) {
  constexpr int kWidth = sizeof(Block) / sizeof(T);
  const Block block = block_of_thread(place, seed, counter);
  Array<T, kWidth> values;
  UNROLLED for (int lane = 0; lane < kWidth; ++lane) convert(block, lane, values[lane]);
  store_for_thread(out, count, values);
}

// Tells which of the floats that `draw` would give reach a threshold.
KERNEL void draw_mask(bool* out, Index count, const Index* place, Word seed, Word counter,
                      float threshold) {
  constexpr int kWidth = sizeof(Block) / sizeof(float);
  const Block block = block_of_thread(place, seed, counter);
  Array<bool, kWidth> reaches;
  UNROLLED for (int lane = 0; lane < kWidth; ++lane) {
    float value;
    convert(block, lane, value);
    reaches[lane] = value >= threshold;
  }
  store_for_thread(out, count, reaches);
}

// For a draw that another kernel will make.
KERNEL void note_place(Word* out, const Index* place, Word seed, Word counter) {
  out[0] = place ? place[0] : seed;
  out[1] = place ? place[1] : counter;
}
