// Reporting an index that is out of range, without making the host wait. See errors.py.
#pragma once

#include "common.cuh"

// Passed as `errors.of(op)`.
struct Errors {
  int* flag;
  volatile Index* record;  // In the host's memory.
  Index op;

  DEVICE bool are_pending() const { return *flag != 0; }

  // Only the first report is kept. The caller must not use the index.
  DEVICE void report(Index value, Index size, Index lowest = 0) const {
    if (atomicCAS(flag, 0, 1) != 0) return;
    record[1] = value;
    record[2] = size;
    record[3] = lowest;
    __threadfence_system();
    record[0] = op;
  }
};
