// Running sums and products, kept in double precision. Lines are as in reductions.cpp.

#include "lines.h"

namespace {

// Walks along each line. step(total, outer, place, column) returns the total after an element.
template <typename Step>
void walk(const Lines& lines, double initial, bool backwards, const Step& shared_step) {
  lines.for_each_box(1, [&](const Lines::Box& box) INLINED {
    const Step step = shared_step;
    const Index length = lines.length, width = box.width, outer = box.outer, column = box.column;
    const Index start = backwards ? length - 1 : 0, direction = backwards ? -1 : 1;
    if (lines.inner == 1) {
      double total = initial;
      for (Index done = 0; done < length; ++done) {
        total = step(total, outer, start + done * direction, 0);
      }
      return;
    }
    double totals[Lines::kWidest];
    for (Index at = 0; at < width; ++at) totals[at] = initial;
    for (Index done = 0, place = start; done < length; ++done, place += direction) {
      for (Index at = 0; at < width; ++at) totals[at] = step(totals[at], outer, place, column + at);
    }
  });
}

// Like `walk`, with step(total, the element's place in the array).
template <typename Step>
void scan(const Lines& lines, double initial, bool backwards, Step step) {
  const Index length = lines.length, inner = lines.inner;
  walk(lines, initial, backwards,
       [=](double total, Index outer, Index place, Index column)
           INLINED { return step(total, (outer * length + place) * inner + column); });
}

bool cumsum(Values x, Index length, Index inner, bool backwards, Results out) {
  scan(Lines(x.count(), length, inner), 0, backwards, [=](double total, Index at) INLINED {
    out.data[at] = total += x.data[at];
    return total;
  });
  return true;
}

bool cumprod(Values x, Index length, Index inner, Results out) {
  scan(Lines(x.count(), length, inner), 1, false, [=](double total, Index at) INLINED {
    out.data[at] = total *= x.data[at];
    return total;
  });
  return true;
}

bool all_normal(const Values& x) {
  bool is_normal = true;
  for (Index at = 0, count = x.count(); at < count; ++at)
    is_normal &= __builtin_isnormal(x.data[at]);
  return is_normal;
}

bool prod_backward(Values x, Values product, Values grad, Index length, Index inner,
                   Results x_grad) {
  const Lines lines(x.count(), length, inner);
  if (all_normal(product)) {
    lines.map(AT(spot) {
      spot.set(x_grad.data, spot.of_line(product.data) / spot.of(x.data) * spot.of_line(grad.data));
    });
    return true;
  }
  // A zero or an overflow cannot be divided out: multiply what is before by what is after.
  const Scratch<double> scratch(x.count());
  double* const before = scratch;
  scan(lines, 1, false,
       [=](double total, Index at) INLINED { return (before[at] = total) * x.data[at]; });
  walk(lines, 1, true, [=](double total, Index outer, Index place, Index column) INLINED {
    const Index at = (outer * length + place) * inner + column;
    x_grad.data[at] = before[at] * total * grad.data[outer * inner + column];
    return total * x.data[at];
  });
  return true;
}

// Adds to each term the result before it, times the link between the two.
bool recurrence(Values terms, Values links, Index length, Index inner, bool backwards,
                Results out) {
  walk(Lines(terms.count(), length, inner), 0, backwards,
       [=](double carried, Index outer, Index place, Index column) INLINED {
         const Index at = (outer * length + place) * inner + column, link = place - backwards;
         const double total = carried + terms.data[at];
         out.data[at] = total;
         if (link < 0 || link == length - 1 || total == 0) return 0.0;
         return total * links.data[(outer * (length - 1) + link) * inner + column];
       });
  return true;
}

}  // namespace

EXPORT_KERNELS(KERNEL(cumsum), KERNEL(cumprod), KERNEL(prod_backward), KERNEL(recurrence))
