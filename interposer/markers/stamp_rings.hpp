#pragma once

// The pinned memory that the stamp nodes of instrumented graphs write to. A node's arguments stay
// the same from launch to launch, so each has a ring of times, and keeps its place in it on the
// GPU.

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "vendor/stamp_kernels.hpp"

namespace gtime {

// One context's rings. Thread-safe.
class StampRings {
 public:
  // The rings of one instrumented graph, until it has ended and its last launch has been read.
  class Lease {
   public:
    Lease(StampRings& owner, std::vector<StampRing> rings)
        : owner_(owner), rings_(std::move(rings)) {}
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease();

    const StampRing& operator[](size_t stamp) const { return rings_[stamp]; }
    // Returns the number of a launch that has just succeeded.
    uint32_t count_launch() { return launches_++; }
    // Each stamp's time in a launch that has finished, or 0 for one that did not run.
    std::vector<int64_t> take_times(uint32_t launch) const;

   private:
    StampRings& owner_;
    const std::vector<StampRing> rings_;
    uint32_t launches_ = 0;
  };

  // `length` is a power of two, and the same in every call. `allocate` gives that many bytes of
  // pinned memory. Null if the context has no more rings.
  std::shared_ptr<Lease> lease(uint32_t count, uint32_t length,
                               const std::function<void*(size_t)>& allocate);

 private:
  std::mutex mutex_;  // never held in the driver
  std::vector<StampRing> free_;
  uint32_t made_ = 0;
};

}  // namespace gtime
