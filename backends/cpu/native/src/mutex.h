#pragma once

#include <pthread.h>
#include <stdint.h>
#include <time.h>

class Locked {
 public:
  explicit Locked(pthread_mutex_t& mutex)
      : mutex_(mutex) {  // Threads of one kernel ask for scratch at the same moment, and a sleep
                         // outlasts the wait.
    for (int tries = 0; tries < 200; ++tries) {
      if (pthread_mutex_trylock(&mutex) == 0) return;
    }
    pthread_mutex_lock(&mutex);
  }
  Locked(const Locked&) = delete;
  ~Locked() { pthread_mutex_unlock(&mutex_); }

 private:
  pthread_mutex_t& mutex_;
};

inline int64_t microseconds_now() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * int64_t{1000000} + now.tv_nsec / 1000;
}
