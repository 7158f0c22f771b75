// Large blocks, cut from mapped segments and merged again when freed.
//
// A training step frees activations and allocates gradients of other sizes. Merging lets the same
// pages serve both, so the step needs little more than its peak, and faults in nothing new.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include "mutex.h"
#include "runtime.h"

// Precedes every block of the buffer pool.
struct alignas(64) Block {
  size_t size;            // With this header.
  Block *before, *after;  // Neighbours within the segment.
  Block *newer, *older;   // Neighbours among the free blocks.
  size_t resident;        // If free: no page past this many bytes is in memory.
  int64_t freed_at;
  bool is_free;
};

class Arena {
 public:
  size_t live_bytes = 0, cached_bytes = 0;

  Block* allocate(size_t size) {
    Block* best = nullptr;
    for (Block* block = newest_; block && !(best && best->size == size); block = block->older) {
      if (block->size >= size && (!best || block->size < best->size)) best = block;
    }
    if (!best && !(best = map_segment(size))) return nullptr;
    unlist(best);
    if (best->size - size >= kSmallestRemainder) {
      Block* rest = reinterpret_cast<Block*>(reinterpret_cast<char*>(best) + size);
      *rest = {best->size - size, best, best->after};
      rest->resident = best->resident - smaller(best->resident, size);
      rest->freed_at = best->freed_at;
      if (rest->after) rest->after->before = rest;
      best->size = size;
      best->after = rest;
      list(rest);
    }
    live_bytes += best->size;
    peak_bytes_ = larger(peak_bytes_, live_bytes);
    return best;
  }

  void release(Block* block) {
    live_bytes -= block->size;
    block->resident = block->size;
    if (block->after && block->after->is_free) {
      unlist(block->after);
      absorb_next(block);
    }
    if (block->before && block->before->is_free) {
      block = block->before;
      unlist(block);
      absorb_next(block);
    }
    block->freed_at = microseconds_now();
    list(block);
    trim(block->freed_at);
  }

 private:
  static constexpr size_t kSegment = 64 << 20;  // Pages cost nothing until they are touched.
  static constexpr size_t kSmallestRemainder = 4096, kSlack = 16 << 20;
  static constexpr int64_t kIdleMicroseconds = 10'000'000, kSweepMicroseconds = 1'000'000;

  void list(Block* block) {
    block->is_free = true;
    block->newer = nullptr;
    block->older = newest_;
    (newest_ ? newest_->newer : oldest_) = block;
    newest_ = block;
    cached_bytes += block->resident;
  }

  void unlist(Block* block) {
    block->is_free = false;
    (block->newer ? block->newer->older : newest_) = block->older;
    (block->older ? block->older->newer : oldest_) = block->newer;
    cached_bytes -= block->resident;
  }

  static void absorb_next(Block* block) {
    const Block* next = block->after;
    if (next->resident) block->resident = block->size + next->resident;
    block->size += next->size;
    block->after = next->after;
    if (block->after) block->after->before = block;
  }

  static bool is_whole_segment(const Block* block) { return !block->before && !block->after; }

  Block* map_segment(size_t size) {
    // The free blocks have proved too small. Empty segments go, and as many pages as will be
    // needed.
    const size_t target = cached_bytes - smaller(cached_bytes, size);
    for (Block *block = oldest_, *next; block; block = next) {
      next = block->newer;
      if (is_whole_segment(block) || cached_bytes > target) give_back(block);
    }
    size = round_up(larger(size, kSegment), page_);
    void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return nullptr;
#ifdef MADV_HUGEPAGE
    madvise(memory, size, MADV_HUGEPAGE);
#endif
    Block* block = static_cast<Block*>(memory);
    *block = {size};
    list(block);
    return block;
  }

  bool holds_too_much() const {
    return cached_bytes > cache_limit_ ||
           live_bytes + cached_bytes > peak_bytes_ + peak_bytes_ / 2 + kSlack;
  }

  // Returns idle memory to the system, and more if the pool is over its bounds.
  void trim(int64_t now) {
    if (now - swept_at_ < kSweepMicroseconds && !holds_too_much()) return;
    swept_at_ = now;
    for (Block *block = oldest_, *next; block; block = next) {
      next = block->newer;
      if (now - block->freed_at > kIdleMicroseconds || holds_too_much()) give_back(block);
    }
  }

  void give_back(Block* block) {
    if (is_whole_segment(block)) {
      unlist(block);
      munmap(block, block->size);
      return;
    }
    const uintptr_t address = reinterpret_cast<uintptr_t>(block);
    const uintptr_t start = round_up(address + sizeof(Block), page_);
    const uintptr_t end = (address + block->size) / page_ * page_;
    if (block->resident && start < end) {
      madvise(reinterpret_cast<void*>(start), end - start, MADV_DONTNEED);
    }
    cached_bytes -= block->resident;
    block->resident = 0;
  }

  const size_t page_ = sysconf(_SC_PAGESIZE);
  const size_t cache_limit_ = sysconf(_SC_PHYS_PAGES) * page_ / 8;
  size_t peak_bytes_ = 0;
  int64_t swept_at_ = 0;
  Block *newest_ = nullptr, *oldest_ = nullptr;
};
