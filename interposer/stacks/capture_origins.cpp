#include "stacks/capture_origins.hpp"

#include <utility>

namespace gtime {

void CaptureOrigins::add(NodeHandle node, const Shape& shape, CaptureOrigin origin) {
  constexpr size_t kMaxNewer = 65536;
  const std::lock_guard lock(mutex_);
  if (newer_.size() == kMaxNewer) older_ = std::exchange(newer_, {});
  newer_[node] = {shape, origin};
}

CaptureOrigin CaptureOrigins::origin_of(NodeHandle node, const Shape& shape) const {
  const std::lock_guard lock(mutex_);
  for (const auto* entries : {&newer_, &older_}) {
    const auto known = entries->find(node);
    if (known != entries->end())
      return known->second.shape == shape ? known->second.origin : CaptureOrigin();
  }
  return {};
}

}  // namespace gtime
