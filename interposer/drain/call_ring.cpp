#include "drain/call_ring.hpp"

namespace gtime {

// Left untouched, so that a thread with few calls takes few pages.
CallRing::CallRing() : calls_(static_cast<HostCall*>(std::malloc(kCapacity * sizeof(HostCall)))) {
  if (!calls_) throw std::bad_alloc();
}

void CallRing::take(std::vector<HostCall>& calls) {
  calls.clear();
  const uint32_t added = added_.load(std::memory_order_acquire);
  for (uint32_t at = taken_.load(kRelaxed); at != added; ++at)
    calls.push_back(calls_[at % kCapacity]);
  if (!calls.empty()) taken_.store(added, std::memory_order_release);
}

}  // namespace gtime
