// Philox4x64-10 (Salmon et al., 2011), bit-equal to numpy.random.Philox.
#pragma once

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

// Returns one of the blocks of a draw that starts at `counter`. NumPy advances before it draws.
DEVICE Block block_of_draw(Word seed, Word counter, Index number) {
  return philox(seed, counter + 1 + number);
}
