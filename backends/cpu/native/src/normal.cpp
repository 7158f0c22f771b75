// The Box-Muller transform, from pairs of uniform draws to pairs of standard normal ones.

#include "binding.h"
#include "maths.h"

namespace {

struct OddLanes {
  static constexpr int source(int lane) { return 2 * lane + 1; }
};

// Takes lanes from two vectors in turn, from their first halves or their second.
template <int Half>
struct Alternate {
  static constexpr int source(int lane) { return lane % 2 * kLanes + (Half * kLanes + lane) / 2; }
};

bool box_muller(Dense<const float> pairs, Dense<float> out) {
  constexpr Index kStep = 2 * kLanes;
  const Index count = out.count();
  parallel_for(divide_up(count, kStep), 4 * kStep, [&](Index begin, Index end) {
    for (Index at = begin * kStep; at < end * kStep; at += kStep) {
      const int early = lanes_of(count - at), late = lanes_of(count - at - early);
      const Vec a = load(pairs.data + at, early), b = load(pairs.data + at + early, late);
      const Vec radius = sqrt(-2.0f * log(1.0f - shuffle<EvenLanes>(a, b, kEachLane)));
      const Vec angle = shuffle<OddLanes>(a, b, kEachLane) * 6.28318531f;
      const Vec x = radius * cos(angle), y = radius * sin(angle);
      store(out.data + at, shuffle<Alternate<0>>(x, y, kEachLane), early);
      store(out.data + at + early, shuffle<Alternate<1>>(x, y, kEachLane), late);
    }
  });
  return true;
}

}  // namespace

EXPORT_KERNELS(KERNEL(box_muller))
