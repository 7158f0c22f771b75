// What a generated loop is asked to do in one call.
#pragma once

#include "runtime.h"

// `lines` lines of `count` vectors, each with `lanes` lanes in use. Every array of the loop has an
// entry in each list, and distances are in bytes.
struct Sweep {
  char* const* starts;
  const Index *line_steps, *steps, *lane_steps;
  Index lines, count;
  int lanes;
};

using LoopBody = void (*)(const Sweep&);
