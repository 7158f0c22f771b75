// Copies that a generated loop would do badly.

#include "common.cuh"

constexpr int kTile = 32;

// Copies between arrays whose adjacent elements lie along different dimensions: the last but one in
// `source`, and the last in `target`. A tile passes through shared memory, so both are coalesced.
template <typename From, typename To, int kRank, int kThreads>
KERNEL void transpose(const From* source, const Array<Index, kRank>& source_strides, To* target,
                      const Array<Index, kRank>& target_strides, const Array<Index, kRank>& sizes) {
  __shared__ Wide<From> tile[kTile][kTile + 1];  // The padding spreads a column over all banks.
  const Index rows = sizes[kRank - 2], columns = sizes[kRank - 1];
  unsigned rest = blockIdx.x;
  Index corner[kRank];
  UNROLLED for (int dim = kRank - 1; dim >= 0; --dim) {
    const int step = dim < kRank - 2 ? 1 : kTile;
    const unsigned count = (sizes[dim] + step - 1) / step;
    corner[dim] = Index{rest % count} * step;
    rest /= count;
    source += corner[dim] * source_strides[dim];
    target += corner[dim] * target_strides[dim];
  }
  const Index rows_left = rows - corner[kRank - 2], columns_left = columns - corner[kRank - 1];
  const int across = threadIdx.x % kTile, first = threadIdx.x / kTile;
  UNROLLED for (int down = 0; down < kTile; down += kThreads / kTile) {
    const int column = first + down;
    if (across < rows_left && column < columns_left) {
      tile[column][across] = widen(source[column * source_strides[kRank - 1] + across]);
    }
  }
  __syncthreads();
  UNROLLED for (int down = 0; down < kTile; down += kThreads / kTile) {
    const int row = first + down;
    if (row < rows_left && across < columns_left) {
      target[row * target_strides[kRank - 2] + across] = narrow<To>(tile[across][row]);
    }
  }
}

constexpr int kBytesPerBlock = 16384;

// Carries a graph's inputs in or its results out: some stretches of memory, and words by value.
// The blocks of stretch n end before ends[n].
template <int kStretches, int kWords, int kThreads>
KERNEL void carry(const Array<Word, kStretches>& sources, const Array<Word, kStretches>& targets,
                  const Array<Index, kStretches>& sizes, const Array<int, kStretches>& ends,
                  const Array<Word, kWords>& words, int word_count, Word words_address) {
  if (blockIdx.x == 0) {
    for (int word = threadIdx.x; word < word_count; word += kThreads) {
      reinterpret_cast<Word*>(words_address)[word] = words[word];
    }
  }
  int stretch = 0;
  while (stretch < kStretches && blockIdx.x >= ends[stretch]) ++stretch;
  if (stretch == kStretches) return;

  const Index start = Index{blockIdx.x - (stretch ? ends[stretch - 1] : 0)} * kBytesPerBlock;
  const int size = min(sizes[stretch] - start, Index{kBytesPerBlock});
  const auto* source = reinterpret_cast<const char*>(sources[stretch]) + start;
  auto* target = reinterpret_cast<char*>(targets[stretch]) + start;
  const int packs = (sources[stretch] | targets[stretch]) % 16 ? 0 : size / 16;
  for (int pack = threadIdx.x; pack < packs; pack += kThreads) {
    reinterpret_cast<uint4*>(target)[pack] = reinterpret_cast<const uint4*>(source)[pack];
  }
  for (int byte = 16 * packs + threadIdx.x; byte < size; byte += kThreads) {
    target[byte] = source[byte];
  }
}
