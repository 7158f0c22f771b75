// Runs a list of questions about Python objects, as checklist.py writes it.
//
// The guards of a small compiled step take longer in Python than its arithmetic takes here.
#pragma once

#include "binding.h"

extern "C" {
#pragma GCC visibility push(default)
extern PyObject *PyExc_AttributeError, *PyExc_ValueError, _Py_TrueStruct;
int PyErr_ExceptionMatches(PyObject*);
PyObject* PyObject_GenericGetDict(PyObject*, void*);
PyObject* PyDict_GetItem(PyObject*, PyObject*);
int PyDict_Next(PyObject*, intptr_t*, PyObject**, PyObject**);
int PyList_SetItem(PyObject*, intptr_t, PyObject*);
PyObject* PyList_GetSlice(PyObject*, intptr_t, intptr_t);
PyObject* PyObject_GetAttr(PyObject*, PyObject*);
PyObject* PyObject_GenericGetAttr(PyObject*, PyObject*);
PyObject* PyObject_CallNoArgs(PyObject*);
intptr_t PyObject_Size(PyObject*);
intptr_t PyTuple_Size(PyObject*);
PyObject* PyTuple_GetItem(PyObject*, intptr_t);
#pragma GCC visibility pop
}

namespace checklist {

// Each is followed by the words named here, and concerns the object that was last chosen.
enum Code : Index {
  kChoose,          // object
  kChooseArgument,  // position
  kEnter,           // offset of a slot
  kIs,              // object
  kTypeIs,          // type
  kSlotIs,          // offset, object
  kAttributeIs,     // name, object or null
  kOwnAttributeIs,  // name, object or null. No `__getattr__` is asked.
  kEntryIs,         // key, object or null
  kSizeIs,          // size
  kHasNoAttributes,
  kItemsAre,       // count, objects
  kPairsAre,       // count, keys and values in turn. A null value matches any.
  kReferencesAre,  // count
  kReturnsTrue,
  kFormIs,  // ndim, shape, strides
  kOwnsData,
  kIsNoneOf,   // count, objects. Nor is the array that owns its memory, nor was it met before.
  kPut,        // slot of the table
  kIncrement,  // The only item of a list.
};

inline PyObject* object_in(Index word) { return reinterpret_cast<PyObject*>(word); }

inline PyObject* slot_of(PyObject* object, Index offset) {
  return *reinterpret_cast<PyObject**>(reinterpret_cast<char*>(object) + offset);
}

// Compares and drops a new reference. Null matches a missing attribute, or an empty cell. Any
// other error, such as an interrupt, is left set.
inline bool is_found(PyObject* found, PyObject* expected) {
  if (found) {
    Py_DecRef(found);
  } else if (PyErr_ExceptionMatches(PyExc_AttributeError) ||
             PyErr_ExceptionMatches(PyExc_ValueError)) {
    PyErr_Clear();
  } else {
    return false;
  }
  return found == expected;
}

inline bool has_no_attributes(PyObject* object) {
  PyObject* const members = PyObject_GenericGetDict(object, nullptr);
  const bool is_empty = members && PyObject_Size(members) == 0;
  Py_DecRef(members);
  return is_empty;
}

inline bool same_words(const Index* a, const Index* b, Index count) {
  for (Index place = 0; place < count; ++place) {
    if (a[place] != b[place]) return false;
  }
  return true;
}

inline bool is_among(PyObject* object, const Index* words, Index count) {
  bool found = false;
  for (Index place = 0; place < count; ++place) found |= object_in(words[place]) == object;
  return found;
}

// Versions tend to move in step, so one new number serves many.
class Counter {
 public:
  void increment(PyObject* list) {
    const Index value = PyLong_AsLongLong(PyList_GetItem(list, 0)) + 1;
    if (number_ && value == value_) {
      Py_IncRef(number_);
    } else {
      number_ = PyLong_FromLongLong(value_ = value);
    }
    PyList_SetItem(list, 0, number_ ? number_ : binding::none());
  }

 private:
  PyObject* number_ = nullptr;
  Index value_ = -1;
};

// Returns false at the first question whose answer is no.
inline bool run(const Index* next, const Index* end, PyObject* arguments, PyObject* table) {
  constexpr int kMaxMet = 32, kOwnsItsData = 0x4;
  Index met[kMaxMet], met_count = 0;
  PyObject* chosen = nullptr;
  Counter counter;
  for (bool holds = true; next < end;) {
    const auto* array = static_cast<binding::NumPyArray*>(chosen);
    switch (*next++) {
      case kChoose:
        chosen = object_in(*next++);
        break;
      case kChooseArgument:
        chosen = PyTuple_GetItem(arguments, *next++);
        break;
      case kEnter:
        chosen = slot_of(chosen, *next++);
        holds = chosen != nullptr;
        break;
      case kIs:
        holds = chosen == object_in(*next++);
        break;
      case kTypeIs:
        holds = chosen->type == object_in(*next++);
        break;
      case kSlotIs:
        holds = slot_of(chosen, next[0]) == object_in(next[1]);
        next += 2;
        break;
      case kAttributeIs:
        holds = is_found(PyObject_GetAttr(chosen, object_in(next[0])), object_in(next[1]));
        next += 2;
        break;
      case kOwnAttributeIs:
        holds = is_found(PyObject_GenericGetAttr(chosen, object_in(next[0])), object_in(next[1]));
        next += 2;
        break;
      case kEntryIs:
        holds = PyDict_GetItem(chosen, object_in(next[0])) == object_in(next[1]);
        next += 2;
        break;
      case kSizeIs:
        holds = PyObject_Size(chosen) == *next++;
        break;
      case kHasNoAttributes:
        holds = has_no_attributes(chosen);
        break;
      case kItemsAre:
        holds = PyList_Size(chosen) == next[0];
        for (Index place = 0; holds && place < next[0]; ++place) {
          holds = PyList_GetItem(chosen, place) == object_in(next[1 + place]);
        }
        next += 1 + next[0];
        break;
      case kPairsAre: {
        const Index* pair = next + 1;
        next = pair + next[0];
        PyObject *key, *value;
        for (intptr_t cursor = 0; holds && PyDict_Next(chosen, &cursor, &key, &value); pair += 2) {
          holds =
              pair < next && key == object_in(pair[0]) && (!pair[1] || value == object_in(pair[1]));
        }
        holds = holds && pair == next;
        break;
      }
      case kReferencesAre:
        holds = int32_t(chosen->references) == *next++;
        break;
      case kReturnsTrue:
        holds = is_found(PyObject_CallNoArgs(chosen), &_Py_TrueStruct);
        break;
      case kFormIs:
        holds = chosen->type == binding::ndarray_type && array->ndim == next[0] &&
                same_words(array->shape, next + 1, next[0]) &&
                same_words(array->strides, next + 1 + next[0], next[0]);
        next += 1 + 2 * next[0];
        break;
      case kOwnsData:
        holds = (array->flags & kOwnsItsData) && (array->flags & binding::kWritable);
        break;
      case kIsNoneOf: {
        auto* owner = static_cast<binding::NumPyArray*>(chosen);
        while (owner->base && owner->base->type == binding::ndarray_type) {
          owner = static_cast<binding::NumPyArray*>(owner->base);
        }
        holds = !owner->base && met_count < kMaxMet && !is_among(chosen, met, met_count) &&
                !is_among(chosen, next + 1, next[0]) && !is_among(owner, next + 1, next[0]);
        if (holds) met[met_count++] = reinterpret_cast<Index>(chosen);
        next += 1 + next[0];
        break;
      }
      case kPut:
        Py_IncRef(chosen);
        PyList_SetItem(table, *next++, chosen);
        break;
      case kIncrement:
        counter.increment(chosen);
        break;
    }
    if (!holds) return false;
  }
  return true;
}

// Takes the words, a table and a call's arguments. Returns a filled copy of the table, or None.
inline PyObject* builtin(PyObject*, PyObject* const* args, intptr_t) {
  const auto* words = static_cast<binding::NumPyArray*>(args[0]);
  const Index* const begin = static_cast<const Index*>(words->data);
  if (PyTuple_Size(args[2]) != begin[0]) return binding::none();
  PyObject* const table = PyList_GetSlice(args[1], 0, PyList_Size(args[1]));
  if (!table || run(begin + 1, begin + words->shape[0], args[2], table)) return table;
  Py_DecRef(table);
  return PyErr_Occurred() ? nullptr : binding::none();
}

}  // namespace checklist
