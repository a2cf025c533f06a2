#pragma once

#include <mutex>
#include <unordered_map>

#include "vendor/vendor.hpp"

namespace gtime {

// Each is 0 if it is not known.
struct CaptureOrigin {
  uint32_t stack = 0;
  uint32_t call = 0;          // the bits of a CallMark
  uint64_t counted_size = 0;  // of the call, if this is its first kernel

  auto operator<=>(const CaptureOrigin&) const = default;  // NOLINT(modernize-use-nullptr)
};

// Remembers where each kernel node of a graph was captured. No hook sees a node
// destroyed, so the oldest entries are dropped, and the shape guards against a reused handle.
class CaptureOrigins {
 public:
  void add(NodeHandle node, const Shape& shape, CaptureOrigin origin);
  CaptureOrigin origin_of(NodeHandle node, const Shape& shape) const;

 private:
  struct Entry {
    Shape shape;
    CaptureOrigin origin;
  };

  mutable std::mutex mutex_;
  std::unordered_map<NodeHandle, Entry> newer_, older_;
};

}  // namespace gtime
