#pragma once

#include <atomic>
#include <cstdlib>
#include <memory>
#include <vector>

#include "base/cpu.hpp"
#include "record/schema/host_call.hpp"

namespace gtime {

// The calls of one thread on their way to the drain thread, with their times still in ticks. It
// takes no lock, and never makes its owner wait.
class CallRing {
 public:
  static constexpr uint32_t kCapacity = 8192;

  // For the owner. It may add so many before it asks again: none while there is no memory.
  uint32_t room();
  [[gnu::always_inline]] void add(const HostCall& call) {
    const uint32_t added = added_.load(kRelaxed);
    std::construct_at(&calls_[added % kCapacity], call);
    added_.store(added + 1, std::memory_order_release);
    // The drain thread's core has those lines.
    prefetch_for_writing(&calls_[(added + 4) % kCapacity], 1);
  }

  // For the drain thread. The first replaces what `calls` holds.
  void take(std::vector<HostCall>& calls);
  int64_t take_cost_ns() { return cost_ns.load(kRelaxed) != 0 ? cost_ns.exchange(0) : 0; }

  // The owner writes these.
  std::atomic<int64_t> last_call_ticks = 0;  // the start of a launch, or the end of another call
  std::atomic<int64_t> cost_ns = 0;          // of its stacks
  std::atomic<uintptr_t> python_thread = 0;  // its PyThreadState, while it is to be sampled
  std::atomic<int32_t> thread = 0;
  std::atomic<bool> is_blocked = false;

 private:
  struct Free {
    void operator()(HostCall* calls) const { std::free(calls); }
  };

  std::unique_ptr<HostCall[], Free> calls_;
  std::atomic<uint32_t> added_ = 0;
  alignas(64) std::atomic<uint32_t> taken_ = 0;
};

}  // namespace gtime
