#include "drain/call_ring.hpp"

namespace gtime {

uint32_t CallRing::room() {
  // Left untouched, so that a thread with few calls takes few pages.
  if (!calls_) calls_.reset(static_cast<HostCall*>(std::malloc(kCapacity * sizeof(HostCall))));
  return calls_ ? kCapacity - (added_.load(kRelaxed) - taken_.load(std::memory_order_acquire)) : 0;
}

void CallRing::take(std::vector<HostCall>& calls) {
  calls.clear();
  const uint32_t added = added_.load(std::memory_order_acquire);
  for (uint32_t at = taken_.load(kRelaxed); at != added; ++at)
    calls.push_back(calls_[at % kCapacity]);
  if (!calls.empty()) taken_.store(added, std::memory_order_release);
}

}  // namespace gtime
