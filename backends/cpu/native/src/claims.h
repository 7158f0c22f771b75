// Sharing many short tasks among threads that each set up their scratch memory only once.
#pragma once

#include "runtime.h"

// What is left of each thread's share. A thread that has finished its own helps with the others.
class Claims {
 public:
  struct alignas(64) Share {
    Index next, end;
  };

  Claims(Share* shares, Index count, Index own) : shares_(shares), count_(count), own_(own) {}

  // Takes a task, which is usually the one after the last. Returns false if none is left.
  bool take(Index& task) {
    for (; turn_ < count_; ++turn_) {
      Share& share = shares_[(own_ + turn_) % count_];
      task = __atomic_fetch_add(&share.next, 1, __ATOMIC_RELAXED);
      if (task < share.end) return true;
    }
    return false;
  }

 private:
  Share* const shares_;
  const Index count_, own_;
  Index turn_ = 0;
};

// Calls body(claims) on up to this many threads, which between them take tasks 0 to count - 1.
template <typename Body>
void share_tasks(Index count, Index threads, const Body& body) {
  threads = smaller(threads, count);
  const Scratch<Claims::Share> shares(threads);
  for (Index each = 0; each < threads; ++each) {
    shares[each] = {count * each / threads, count * (each + 1) / threads};
  }
  run_tasks(threads, [&](Index own) { body(Claims(shares, threads, own)); });
}
