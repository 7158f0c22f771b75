// Philox4x64-10, with the same bits as NumPy's.

#include "binding.h"
#include "simd.h"

namespace {

constexpr int kRounds = 10, kFloatsPerBlock = 8;
constexpr uint64_t kMultipliers[] = {0xD2E7470EE14C6C93, 0xCA5A826395121157};
constexpr uint64_t kKeySteps[] = {0x9E3779B97F4A7C15, 0xBB67AE8584CAA73B};

// Words holds one word of several blocks. Narrower vectors than these are slower than scalars.
#if defined(__AVX2__)
constexpr int kWords = kLanes / 2;
#else
constexpr int kWords = 1;
#endif
using Words = uint64_t __attribute__((vector_size(8 * kWords)));

struct Product {
  Words high, low;
};

#if defined(__AVX2__)
constexpr uint64_t kLowHalf = 0xFFFFFFFF;

ALWAYS_INLINE Words multiply_low_halves(Words a, uint64_t b) {
#if defined(__clang__)
  return (a & kLowHalf) * (b & kLowHalf);
#elif defined(__AVX512F__)
  using Longs = long long __attribute__((vector_size(64)));
  return Words(__builtin_ia32_pmuludq512_mask(Ints(a), Ints(Words{} + b), Longs{}, 0xFF));
#else
  return Words(__builtin_ia32_pmuludq256(Ints(a), Ints(Words{} + b)));
#endif
}

ALWAYS_INLINE Product multiply(Words a, uint64_t b) {
  const Words lowest = multiply_low_halves(a, b);
  const Words cross = multiply_low_halves(a >> 32, b) + (lowest >> 32);
  const Words middle = multiply_low_halves(a, b >> 32) + (cross & kLowHalf);
  return {multiply_low_halves(a >> 32, b >> 32) + (cross >> 32) + (middle >> 32),
          middle << 32 | (lowest & kLowHalf)};
}
#else
ALWAYS_INLINE Product multiply(Words a, uint64_t b) {
  const auto product = static_cast<unsigned __int128>(a[0]) * b;
  return {Words{uint64_t(product >> 64)}, Words{uint64_t(product)}};
}
#endif

// A round waits for the one before, so several chains run side by side.
constexpr int kChains = 2, kBlocks = kChains * kWords, kGroup = kBlocks * kFloatsPerBlock;

// Writes the bits of the kBlocks blocks that follow block `counter + done`.
ALWAYS_INLINE void scramble(uint64_t seed, uint64_t counter, uint64_t done, uint64_t* bits) {
  Words state[kChains][4] = {};
  UNROLLED for (int chain = 0; chain < kChains; ++chain) {
    Words& low = state[chain][0];
    for (int lane = 0; lane < kWords; ++lane) low[lane] = chain * kWords + lane + 1;
    low += counter + done;
    state[chain][1] = Words(low < counter) & 1;  // The carry.
  }
  UNROLLED for (uint64_t round = 0; round < kRounds; ++round) {
    UNROLLED for (auto& [a, b, c, d] : state) {
      const Product left = multiply(a, kMultipliers[0]), right = multiply(c, kMultipliers[1]);
      a = right.high ^ b ^ (seed + round * kKeySteps[0]);
      c = left.high ^ d ^ (round * kKeySteps[1]);
      b = right.low;
      d = left.low;
    }
  }
  for (int block = 0; block < kBlocks; ++block) {
    for (int word = 0; word < 4; ++word) {
      bits[4 * block + word] = state[block / kWords][word][block % kWords];
    }
  }
}

// Fills `out` with values in [0, 1). `place` holds the bits of the seed and of the counter.
bool uniform(Dense<const int64_t> place, Dense<float> out) {
  const Index count = out.count();
  parallel_for(divide_up(count, kGroup), 2 * kGroup, [&](Index begin, Index end) {
    const uint64_t seed = place.data[0], counter = place.data[1];
    for (Index group = begin; group < end; ++group) {
      uint64_t bits[4 * kBlocks];
      scramble(seed, counter, group * kBlocks, bits);
      float* to = out.data + group * kGroup;
      for_each_vector(
          smaller<Index>(kGroup, count - group * kGroup), [&](Index at, int lanes) INLINED {
            // Each half of a word gives its top 24 bits, the low half first.
            const Ints halves = Ints(load(reinterpret_cast<const float*>(bits) + at));
            store(to + at, __builtin_convertvector(halves >> 8 & 0xFFFFFF, Vec) * 0x1p-24f, lanes);
          });
    }
  });
  return true;
}

}  // namespace

EXPORT_KERNELS(KERNEL(uniform))
