"""Write one byte past a pooled buffer. Under AddressSanitizer this program must die."""

from autograd_core.backends.cpu.native.runtime import Library

SOURCE = """
#include "binding.h"
bool overrun(Index size) {
  const Scratch<char> buffer(size);
  buffer[size] = 1;
  return true;
}
EXPORT_KERNELS(KERNEL(overrun))
"""

if __name__ == "__main__":
    Library.from_source(SOURCE).overrun(100_001)
