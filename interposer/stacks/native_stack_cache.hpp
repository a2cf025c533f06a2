#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "stacks/native_stack.hpp"
#include "stacks/pair_map.hpp"

namespace gtime {

// Recognises a native stack that the calling thread has had before without unwinding it, with one
// load for each word of its signature.
class NativeStackCache {
 public:
  struct Path {
    uint32_t number = 0;
    bool may_run_python = false;
  };

  // `base` is as for unwind_from.
  std::optional<Path> find(uintptr_t base) const;
  // `signature` must be that of the current stack.
  Path add(uintptr_t base, std::span<const StackWord> signature, bool may_run_python);

  bool is_full() const;

 private:
  // A trie, laid out so that a walk mostly reads on. Each stack appends the words that it shares
  // with no earlier one, and then an end: a step without a slot, whose value is may_run_python.
  std::vector<StackWord> steps_;
  // Where to go on from a step whose slot holds another value, or from a base.
  PairMap branches_;
};

}  // namespace gtime
