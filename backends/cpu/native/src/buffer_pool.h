// Keeps freed memory for reuse, because faulting in fresh pages costs more than most kernels.
//
// NumPy calls it as its allocator, so a block comes back only when the array that owns it has no
// references left, from views or from anything else.
#pragma once

#include <stdlib.h>
#include <string.h>

#include "arena.h"

#ifndef __has_feature
#define __has_feature(name) 0
#endif

#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
constexpr bool kIsSanitized = true;
#else
constexpr bool kIsSanitized = false;
#endif

#pragma GCC visibility push(default)
extern "C" size_t __sanitizer_get_allocated_size(const volatile void* data);
#pragma GCC visibility pop

class BufferPool {
 public:
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

  size_t live_bytes() const { return arena_.live_bytes + small_live_bytes_; }
  size_t cached_bytes() const { return arena_.cached_bytes + small_cached_bytes_; }

  void* allocate(size_t bytes) {
    if (bytes > kLargest) return nullptr;
    if (kIsSanitized) return allocate_alone(bytes);
    const size_t size = round_up(bytes + sizeof(Block), sizeof(Block));
    const Locked lock(mutex);
    Block* block = size > kLargestSmall ? arena_.allocate(size) : allocate_small(size);
    return block ? block + 1 : nullptr;
  }

  void* allocate_zeroed(size_t count, size_t size) {
    size_t bytes;
    void* data = __builtin_mul_overflow(count, size, &bytes) ? nullptr : allocate(bytes);
    return data ? memset(data, 0, bytes) : nullptr;
  }

  void* resize(void* data, size_t bytes) {
    void* moved = allocate(bytes);
    if (moved && data) {
      memcpy(moved, data, smaller(bytes, capacity_of(data)));
      release(data);
    }
    return moved;
  }

  void release(void* data) {
    if (!data) return;
    if (kIsSanitized) return free(data);
    Block* block = block_of(data);
    const Locked lock(mutex);
    block->size > kLargestSmall ? arena_.release(block) : release_small(block);
  }

 private:
  static constexpr size_t kLargest = size_t{1} << 47;
  static constexpr size_t kLargestSmall = 64 << 10, kSmallCacheLimit = 4 << 20;

  static Block* block_of(void* data) { return static_cast<Block*>(data) - 1; }

  static size_t capacity_of(void* data) {
    if constexpr (kIsSanitized) return __sanitizer_get_allocated_size(data);
    return block_of(data)->size - sizeof(Block);
  }

  // AddressSanitizer sees an overrun or a late use only if a buffer is an allocation of its own.
  static void* allocate_alone(size_t bytes) {
    void* data;
    return posix_memalign(&data, alignof(Block), bytes) ? nullptr : data;
  }

  // Small blocks come from malloc, through a stack of freed ones for each size.
  Block* allocate_small(size_t size) {
    Block*& stack = small_[size / sizeof(Block)];
    Block* block = stack;
    if (block) {
      stack = block->older;
      small_cached_bytes_ -= size;
    } else if (!(block = static_cast<Block*>(aligned_alloc(alignof(Block), size)))) {
      return nullptr;
    }
    block->size = size;
    small_live_bytes_ += size;
    return block;
  }

  void release_small(Block* block) {
    // Starting afresh keeps sizes that are no longer asked for from filling the cache for good.
    if (small_cached_bytes_ + block->size > kSmallCacheLimit) empty_small_cache();
    Block*& stack = small_[block->size / sizeof(Block)];
    block->older = stack;
    stack = block;
    small_live_bytes_ -= block->size;
    small_cached_bytes_ += block->size;
  }

  void empty_small_cache() {
    for (Block*& stack : small_) {
      while (Block* block = stack) {
        stack = block->older;
        free(block);
      }
    }
    small_cached_bytes_ = 0;
  }

  Arena arena_;
  Block* small_[kLargestSmall / sizeof(Block) + 1] = {};
  size_t small_live_bytes_ = 0, small_cached_bytes_ = 0;
};
