// Turns a C++ kernel into a Python builtin that reads NumPy arrays directly.
//
// A call costs a twentieth of one through ctypes. The few parts of CPython's and NumPy's stable
// ABIs that it needs are declared here, so that no development headers have to be installed.
// The builtin returns None, having done nothing, if an argument does not have the type that the
// kernel declares or if the kernel returns false. Otherwise it returns True. Arguments that it
// cannot read are first offered to the planner, with the kernel's entry for stored calls.
#pragma once

#include "stored_call.h"

struct PyObject {
  intptr_t references;
  PyObject* type;
};

struct PyMethodDef {
  const char* name;
  PyObject* (*function)(PyObject* self, PyObject* const* args, intptr_t count);
  int flags;
  const char* doc;
};

extern "C" {
#pragma GCC visibility push(default)
extern PyObject _Py_NoneStruct, PyFloat_Type, PyBool_Type, PyList_Type;
void Py_IncRef(PyObject*);
void Py_DecRef(PyObject*);
PyObject* PyBool_FromLong(long);
double PyFloat_AsDouble(PyObject*);
long long PyLong_AsLongLong(PyObject*);
PyObject* PyLong_FromLongLong(long long);
intptr_t PyList_Size(PyObject*);
PyObject* PyList_GetItem(PyObject*, intptr_t);
PyObject* PyTuple_New(intptr_t);
int PyTuple_SetItem(PyObject*, intptr_t, PyObject*);
PyObject* PyObject_CallFunction(PyObject*, const char* format, ...);
PyObject* PyUnicode_FromString(const char*);
PyObject* PyDict_New();
int PyDict_SetItemString(PyObject*, const char*, PyObject*);
PyObject* PyCFunction_NewEx(PyMethodDef*, PyObject*, PyObject*);
PyObject* PyErr_Occurred();
PyObject* PyErr_NoMemory();
void PyErr_Clear();
void* PyEval_SaveThread();
void PyEval_RestoreThread(void*);
#pragma GCC visibility pop
}

namespace binding {

struct NumPyDtype : PyObject {
  PyObject* scalar_type;
  char kind, code, byte_order;
};

struct NumPyArray : PyObject {
  void* data;
  int ndim;
  Index* shape;
  Index* strides;
  PyObject* base;
  NumPyDtype* dtype;
  int flags;
};

constexpr int kContiguous = 0x1, kAligned = 0x100, kWritable = 0x400;
constexpr int kFastCall = 0x80;

// Below this many elements a call is shorter than handing the GIL over and getting it back.
constexpr Index kElementsToReleaseGil = 1 << 15;

inline PyObject *ndarray_type, *planner;

constexpr int access(const void*) { return kAligned; }
constexpr int access(void*) { return kAligned | kWritable; }

// Converts the arguments of one call.
class Reader {
 public:
  bool matched = true;
  Index elements = 0;

  ~Reader() {
    for (int list = 0; list < list_count_; ++list) runtime->release(lists_[list]);
  }

  template <typename T>
  T read(PyObject* object) {
    T value{};
    matched = matched && convert(object, value);
    return value;
  }

 private:
  template <typename T>
  bool convert(PyObject* object, Strided<T>& out, int flags = 0) {
    if (object->type != ndarray_type) return false;
    const auto* array = static_cast<NumPyArray*>(object);
    out = {static_cast<T*>(array->data), array->ndim, array->shape, array->strides};
    elements += out.count();
    flags |= access(out.data);
    const char order = array->dtype->byte_order;
    return holds(array->dtype->code, out.data) && order != '>' && (array->flags & flags) == flags;
  }

  template <typename T>
  bool convert(PyObject* object, Dense<T>& out) {
    return convert<T>(object, out, kContiguous);
  }

  template <typename T>
  bool convert(PyObject* object, Optional<T>& out) {
    return object == &_Py_NoneStruct || convert<T>(object, out, kContiguous);
  }

  template <typename T>
  bool convert(PyObject* object, OptionalStrided<T>& out) {
    return object == &_Py_NoneStruct || convert<T>(object, out, 0);
  }

  bool convert(PyObject* object, Operand& out) {
    if (object->type == ndarray_type) return convert<const float>(object, out, 0);
    double number = 0;
    const bool is_number = convert(object, number);
    out.number = number;
    return is_number;
  }

  bool convert(PyObject* object, double& out) {
    out = PyFloat_AsDouble(object);
    return out != -1 || succeeded();
  }

  bool convert(PyObject* object, Index& out) {
    out = PyLong_AsLongLong(object);
    return out != -1 || succeeded();
  }

  bool convert(PyObject* object, bool& out) {
    if (object->type != &PyBool_Type) return false;
    out = PyLong_AsLongLong(object);
    return true;
  }

  template <typename T>
  bool convert(PyObject* object, List<T>& out) {
    if (object->type != &PyList_Type || list_count_ == kMaxLists) return false;
    out.count = PyList_Size(object);
    out.items = static_cast<T*>(runtime->allocate(out.count * sizeof(T)));
    if (!out.items) throw OutOfMemory{};
    lists_[list_count_++] = out.items;
    for (Index place = 0; place < out.count; ++place) {
      out.items[place] = read<T>(PyList_GetItem(object, place));
    }
    return matched;
  }

  static bool succeeded() {
    const bool failed = PyErr_Occurred();
    PyErr_Clear();
    return !failed;
  }

  static constexpr int kMaxLists = 8;
  void* lists_[kMaxLists];
  int list_count_ = 0;
};

class GilRelease {
 public:
  explicit GilRelease(bool wanted) : thread_(wanted ? PyEval_SaveThread() : nullptr) {}
  // At shutdown CPython ends a daemon thread here, by unwinding its stack.
  ~GilRelease() noexcept(false) {
    if (thread_) PyEval_RestoreThread(thread_);
  }

 private:
  void* thread_;
};

enum class Outcome { kDone, kDeclined, kUnread };

template <typename... Params>
Outcome run(const Reader& reader, bool (*kernel)(Params...), Params... params) {
  if (!reader.matched) return Outcome::kUnread;
  const GilRelease release(reader.elements >= kElementsToReleaseGil);
  return without_inlining(kernel)(params...) ? Outcome::kDone : Outcome::kDeclined;
}

template <typename... Params, int... Place>
Outcome call(bool (*kernel)(Params...), PyObject* const* args, Sequence<Place...>) {
  Reader reader;
  return run(reader, kernel, reader.read<Params>(args[Place])...);
}

template <typename... Params>
Outcome call(bool (*kernel)(Params...), PyObject* const* args, intptr_t count) {
  if (count != sizeof...(Params)) return Outcome::kDeclined;
  return call(kernel, args, CountTo<sizeof...(Params)>{});
}

inline PyObject* none() {
  Py_IncRef(&_Py_NoneStruct);
  return &_Py_NoneStruct;
}

inline PyObject* offer(PyObject* name, stored::Entry entry, PyObject* const* args, intptr_t count) {
  PyObject* tuple = PyTuple_New(count);
  if (!tuple) return nullptr;
  for (intptr_t place = 0; place < count; ++place) {
    Py_IncRef(args[place]);
    PyTuple_SetItem(tuple, place, args[place]);
  }
  return PyObject_CallFunction(planner, "OLN", name, reinterpret_cast<long long>(entry), tuple);
}

template <auto Kernel>
PyObject* builtin(PyObject* name, PyObject* const* args, intptr_t count) {
  try {
    const Outcome outcome = call(Kernel, args, count);
    if (outcome == Outcome::kUnread) return offer(name, stored::entry<Kernel>, args, count);
    return outcome == Outcome::kDone ? PyBool_FromLong(1) : none();
  } catch (OutOfMemory) {
    return PyErr_NoMemory();
  }
}

template <int Count>
PyObject* as_dict(PyMethodDef (&methods)[Count]) {
  PyObject* dict = PyDict_New();
  for (PyMethodDef& method : methods) {
    PyObject* name = dict ? PyUnicode_FromString(method.name) : nullptr;
    PyObject* function = name ? PyCFunction_NewEx(&method, name, nullptr) : nullptr;
    if (!function || PyDict_SetItemString(dict, method.name, function)) return nullptr;
    Py_DecRef(name);
    Py_DecRef(function);
  }
  return dict;
}

}  // namespace binding

#define KERNEL(name) {#name, binding::builtin<name>, binding::kFastCall, nullptr}

// Defines the entry point of a library, which returns its builtins by name.
#define EXPORT_KERNELS(...)                                                                    \
  EXPORTED PyObject* kernels(const Runtime* shared, PyObject* array_type, PyObject* planner) { \
    static PyMethodDef methods[] = {__VA_ARGS__};                                              \
    runtime = shared;                                                                          \
    binding::ndarray_type = array_type;                                                        \
    binding::planner = planner;                                                                \
    return binding::as_dict(methods);                                                          \
  }
