// Philox4x64-10 (Salmon et al., 2011), bit-equal to numpy.random.Philox.
// Each thread makes the four words of one counter value.

#include "common.cuh"

struct Block {
  Word word[4];
};

DEVICE Block philox(Word seed, Word counter) {
  constexpr Word kMultiplier0 = 0xD2E7470EE14C6C93, kMultiplier1 = 0xCA5A826395121157;
  constexpr Word kKeyStep0 = 0x9E3779B97F4A7C15, kKeyStep1 = 0xBB67AE8584CAA73B;
  Block block = {{counter, 0, 0, 0}};
  Word key0 = seed, key1 = 0;
  for (int round = 0; round < 10; ++round) {
    const Word* word = block.word;
    block = {{__umul64hi(kMultiplier1, word[2]) ^ word[1] ^ key0, kMultiplier1 * word[2],
              __umul64hi(kMultiplier0, word[0]) ^ word[3] ^ key1, kMultiplier0 * word[0]}};
    key0 += kKeyStep0;
    key1 += kKeyStep1;
  }
  return block;
}

DEVICE void convert(const Block& block, int i, float& out) {
  const unsigned half = block.word[i / 2] >> (32 * (i % 2));
  out = (half >> 8) * 0x1p-24f;
}

DEVICE void convert(const Block& block, int i, double& out) {
  out = (block.word[i] >> 11) * 0x1p-53;
}

DEVICE void convert(const Block& block, int i, Index& out) { out = block.word[i]; }

// A graph reads the seed and the counter from `place`. Without one they come by value.
DEVICE Block block_of_thread(const Index* place, Word seed, Word counter) {
  // NumPy advances before it draws.
  return philox(place ? place[0] : seed, (place ? place[1] : counter) + 1 + thread_number());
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
