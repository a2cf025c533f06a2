#pragma once

#include <mutex>
#include <unordered_map>

#include "vendor/vendor.hpp"

namespace gtime {

// Remembers the call stack from which each kernel node of a graph was captured. No hook sees a node
// destroyed, so the oldest entries are dropped, and the shape guards against a reused handle.
class CaptureStacks {
 public:
  void add(NodeHandle node, const Shape& shape, uint32_t stack);
  // 0 if unknown.
  uint32_t stack_of(NodeHandle node, const Shape& shape) const;

 private:
  struct Entry {
    Shape shape;
    uint32_t stack = 0;
  };

  mutable std::mutex mutex_;
  std::unordered_map<NodeHandle, Entry> newer_, older_;
};

}  // namespace gtime
