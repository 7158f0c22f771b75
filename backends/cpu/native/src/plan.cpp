// Replays the stored calls of a compiled plan, drives its loops and checks its guards.

#include "checklist.h"
#include "nest.h"

namespace {

struct PyFloat : PyObject {
  double value;
};

// Before each call's arguments: how many words it takes in all, and its kernel's entry.
constexpr Index kHeader = 2;

// Returns how many calls succeeded.
Index run_calls(const Index* words, const Index* end, char* const* table) {
  Index done = 0;
  for (; words < end; words += words[0], ++done) {
    if (!reinterpret_cast<stored::Entry>(words[1])(words + kHeader, table)) break;
  }
  return done;
}

char* address_of(PyObject* item) {
  if (item->type == binding::ndarray_type) {
    return static_cast<char*>(static_cast<binding::NumPyArray*>(item)->data);
  }
  const bool is_float = item->type == &PyFloat_Type;
  return is_float ? reinterpret_cast<char*>(&static_cast<PyFloat*>(item)->value) : nullptr;
}

// Takes the words, whether to release the GIL, and the table as a list of arrays and floats.
// Returns the number of calls that succeeded.
PyObject* replay(PyObject*, PyObject* const* args, intptr_t) {
  const auto* words = static_cast<binding::NumPyArray*>(args[0]);
  const Index* const begin = static_cast<const Index*>(words->data);
  try {
    const Index slots = PyList_Size(args[2]);
    const SmallScratch<char*, 256> table(slots);
    for (Index slot = 0; slot < slots; ++slot) {
      table[slot] = address_of(PyList_GetItem(args[2], slot));
    }
    Index done;
    {
      const binding::GilRelease release(PyLong_AsLongLong(args[1]));
      done = run_calls(begin, begin + words->shape[0], table);
    }
    return PyLong_FromLongLong(done);
  } catch (OutOfMemory) {
    return PyErr_NoMemory();
  }
}

bool loop(Index body, bool downwards, AnyArrays arrays, List<Index> sum_sizes, Index work) {
  Nest(body, downwards, arrays, sum_sizes).run(work);
  return true;
}

}  // namespace

EXPORT_KERNELS({"replay", replay, binding::kFastCall, nullptr},
               {"check", checklist::builtin, binding::kFastCall, nullptr}, KERNEL(loop))
