#include "markers/stamp_rings.hpp"

#include <algorithm>
#include <utility>

namespace gtime {
namespace {

// The driver takes a millisecond for each allocation.
constexpr uint32_t kFewestMadeAtOnce = 256;

}  // namespace

StampRings::Lease::~Lease() {
  const std::lock_guard lock(owner_.mutex_);
  for (StampRing ring : rings_) {
    ring.position += launches_;
    owner_.free_.push_back(ring);
  }
}

std::vector<int64_t> StampRings::Lease::take_times(uint32_t launch) const {
  std::vector<int64_t> times_ns(rings_.size());
  std::ranges::transform(rings_, times_ns.begin(), [&](const StampRing& ring) {
    return ring.times_ns[(ring.position + launch) % ring.length].exchange(0);
  });
  return times_ns;
}

std::shared_ptr<StampRings::Lease> StampRings::lease(uint32_t count, uint32_t length,
                                                     const std::function<void*(size_t)>& allocate) {
  std::unique_lock lock(mutex_);
  while (free_.size() < count) {
    const uint32_t more = std::max(kFewestMadeAtOnce, count - static_cast<uint32_t>(free_.size()));
    if (more > kMaxStampRings - made_) return nullptr;
    const uint32_t first_id = std::exchange(made_, made_ + more);
    const size_t times = size_t{more} * length;
    lock.unlock();
    auto* times_ns = static_cast<std::atomic<int64_t>*>(allocate(times * sizeof(int64_t)));
    std::uninitialized_value_construct_n(times_ns, times);
    lock.lock();
    // Giving rings back then needs no memory.
    free_.reserve(made_);
    for (uint32_t i = 0; i < more; ++i)
      free_.push_back({times_ns + size_t{i} * length, first_id + i, length});
  }
  const auto first = free_.end() - count;
  auto lease = std::make_shared<Lease>(*this, std::vector(first, free_.end()));
  free_.erase(first, free_.end());
  return lease;
}

}  // namespace gtime
