// Calls a kernel with arguments that a plan has stored as 64-bit words.
//
// Each argument starts with its tag. An array names a slot of a table of addresses, so that one
// plan serves whatever memory it is given. stored_calls.py writes the words.
#pragma once

#include "array.h"

// Keeps a kernel from being compiled once for each of its callers.
template <typename Function>
ALWAYS_INLINE Function* without_inlining(Function* function) {
  asm("" : "+r"(function));
  return function;
}

namespace stored {

// With a null table it only tells whether the arguments have the kernel's types.
using Entry = bool (*)(const Index* words, char* const* table);

enum Tag : Index {
  kNone,
  kBool,      // value
  kInteger,   // value
  kReal,      // bits
  kSetting,   // slot
  kList,      // count, items
  kArray,     // slot, offset, dtype, is contiguous, ndim, shape, strides
  kConstant,  // An array with the bits of its only element in place of the offset.
};

class Decoder {
 public:
  bool matched = true;

  Decoder(const Index* words, char* const* table) : next_(words), table_(table) {}
  ~Decoder() {
    while (allocated_ > 0) runtime->release(blocks_[--allocated_]);
  }

  template <typename T>
  T read() {
    T value{};
    matched = matched && convert(Tag(*next_++), value);
    return value;
  }

 private:
  template <typename T>
  bool convert(Tag tag, Strided<T>& out, bool must_be_dense = false) {
    if (tag != kArray && tag != kConstant) return false;
    const Index* const head = next_;
    const int ndim = head[4];
    char* const data = tag == kConstant ? reinterpret_cast<char*>(const_cast<Index*>(head + 1))
                       : table_         ? table_[head[0]] + head[1]
                                        : nullptr;
    out = {reinterpret_cast<T*>(data), ndim, head + 5, head + 5 + ndim};
    next_ += 5 + 2 * ndim;
    return holds(head[2], out.data) && (head[3] || !must_be_dense);
  }

  template <typename T>
  bool convert(Tag tag, Dense<T>& out) {
    return convert<T>(tag, out, true);
  }

  template <typename T>
  bool convert(Tag tag, Optional<T>& out) {
    return tag == kNone || convert<T>(tag, out, true);
  }

  template <typename T>
  bool convert(Tag tag, OptionalStrided<T>& out) {
    return tag == kNone || convert<T>(tag, out, false);
  }

  bool convert(Tag, Operand&) { return false; }  // Plans have loops of their own.

  bool convert(Tag tag, double& out) {
    if (tag < kBool || tag > kSetting) return false;
    const Index* const word = next_++;
    out = *word;
    if (tag == kReal) __builtin_memcpy(&out, word, sizeof out);
    if (tag == kSetting && table_) __builtin_memcpy(&out, table_[*word], sizeof out);
    return true;
  }

  bool convert(Tag tag, Index& out) {
    if (tag != kInteger && tag != kBool) return false;
    out = *next_++;
    return true;
  }

  bool convert(Tag tag, bool& out) {
    if (tag != kBool) return false;
    out = *next_++;
    return true;
  }

  template <typename T>
  bool convert(Tag tag, List<T>& out) {
    if (tag != kList) return false;
    out.count = *next_++;
    out.items = static_cast<T*>(allocate(out.count * sizeof(T)));
    for (Index place = 0; place < out.count; ++place) out.items[place] = read<T>();
    return matched;
  }

  void* allocate(size_t bytes) {
    if (used_ + bytes <= sizeof room_) return room_ + (used_ += bytes) - bytes;
    void* const block = allocated_ < kMaxBlocks ? runtime->allocate(bytes) : nullptr;
    if (!block) throw OutOfMemory{};
    return blocks_[allocated_++] = block;
  }

  static constexpr int kMaxBlocks = 16;
  const Index* next_;
  char* const* table_;
  alignas(8) char room_[2048];
  size_t used_ = 0;
  void* blocks_[kMaxBlocks];
  int allocated_ = 0;
};

// Braces, unlike a call, evaluate their items in order.
template <typename... Params>
struct InOrder {
  InOrder(bool& result, const Decoder& decoder, bool (*kernel)(Params...), Params... params) {
    result = decoder.matched && (!kernel || kernel(params...));
  }
};

template <typename... Params>
bool call(bool (*kernel)(Params...), const Index* words, char* const* table) {
  if (words[0] != kList || words[1] != sizeof...(Params)) return false;
  Decoder decoder(words + 2, table);
  bool result;
  InOrder<Params...>{result, decoder, table ? without_inlining(kernel) : nullptr,
                     decoder.read<Params>()...};
  return result;
}

template <auto Kernel>
bool entry(const Index* words, char* const* table) {
  return call(Kernel, words, table);
}

}  // namespace stored
