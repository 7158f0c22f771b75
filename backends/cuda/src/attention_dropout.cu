// Which attention weights dropout keeps: a bit each, from the draw that `rand` makes for them all.

#include "philox.cuh"

constexpr int kBits = 32, kPerBlock = sizeof(Block) / sizeof(float);

// Fills (heads, words, pitch) with the bits of a block of queries. A word has those of one query
// for 32 keys, and neighbouring threads have neighbouring queries, so whole warps skip the future.
KERNEL void attention_survivors(unsigned* survivors, Index count, int words, int pitch,
                                const Word* place, float probability, int first_head,
                                int first_query, int queries, int keys, bool is_causal) {
  const Index number = thread_number();
  if (number >= count) return;
  const Index column = number / pitch, head = first_head + column / words;
  const int query = first_query + number % pitch, first_key = column % words * kBits;
  const int visible = query >= queries ? 0 : is_causal ? min(keys, query + 1) : keys;

  const Index first = (head * queries + query) * keys + first_key;
  const int skipped = first % kPerBlock;
  const int end = first_key < visible ? skipped + min(visible - first_key, kBits) : 0;
  Word bits = 0;
  for (int drawn = 0; drawn < end; drawn += kPerBlock) {
    const Block block = block_of_draw(place[0], place[1], (first + drawn) / kPerBlock);
    unsigned own = 0;
    UNROLLED for (int lane = 0; lane < kPerBlock; ++lane) {
      float value;
      convert(block, lane, value);
      own |= unsigned{value >= probability} << lane;
    }
    bits |= Word{own} << drawn;
  }
  survivors[number] = bits >> skipped;
}
