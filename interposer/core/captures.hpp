#pragma once

#include <mutex>
#include <unordered_map>

#include "core/vendor.hpp"

namespace gtime {

// The stack from which each node of a graph was captured. The end of a node is not seen, so the
// oldest entries give way, and the shape guards against a handle that has been reused.
class Captures {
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
