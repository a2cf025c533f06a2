#include "stacks/capture_stacks.hpp"

#include <utility>

namespace gtime {

void CaptureStacks::add(NodeHandle node, const Shape& shape, uint32_t stack) {
  constexpr size_t kMaxNewer = 65536;
  const std::lock_guard lock(mutex_);
  if (newer_.size() == kMaxNewer) older_ = std::exchange(newer_, {});
  newer_[node] = {shape, stack};
}

uint32_t CaptureStacks::stack_of(NodeHandle node, const Shape& shape) const {
  const std::lock_guard lock(mutex_);
  for (const auto* entries : {&newer_, &older_}) {
    const auto known = entries->find(node);
    if (known != entries->end()) return known->second.shape == shape ? known->second.stack : 0;
  }
  return 0;
}

}  // namespace gtime
