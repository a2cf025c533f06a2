// gtime's own kernels, which are known by their names.

#include <atomic>
#include <map>

#include "controls.h"
#include "internal.h"

namespace gtime::sim {
namespace {

struct StampSlot {
  uint64_t time;
  uint64_t is_open;
};

// Looked up at each use, since the memory can be freed while the kernel is queued.
StampSlot* find_slot(CUdeviceptr address) {
  if (address % alignof(StampSlot) != 0) return nullptr;
  return reinterpret_cast<StampSlot*>(find_range(address, sizeof(StampSlot)));
}

Effect store_clock(CUdeviceptr address) {
  return [address](const Execution& execution) {
    at(execution.end_ns, execution, [address, end_ns = execution.end_ns] {
      StampSlot* slot = find_slot(address);
      if (slot == nullptr) return;
      std::atomic_ref(slot->time).store(end_ns - end_ns % controls().timer_step_ns);
    });
  };
}

}  // namespace

Work stamp_work(KernelRole role, CUdeviceptr slot) {
  return {.duration_ns = role == KernelRole::kGate ? kGateLingerNs : 0,
          .traps = find_slot(slot) == nullptr,
          .effect = store_clock(slot),
          .role = role,
          .slot = slot};
}

Work stamp_node_work(uint64_t function_id, CUdeviceptr ring, uint32_t id, uint32_t length) {
  // A variable of the kernel's module.
  static auto& positions = *new std::map<std::pair<uint64_t, uint32_t>, uint32_t>;
  const auto effect = [=, position = &positions[{function_id, id}]](const Execution& execution) {
    const CUdeviceptr address = ring + sizeof(uint64_t) * ((*position)++ % length);
    at(execution.end_ns, execution, [address, end_ns = execution.end_ns] {
      if (auto* time = reinterpret_cast<uint64_t*>(find_range(address, sizeof(uint64_t))))
        std::atomic_ref(*time).store(end_ns - end_ns % controls().timer_step_ns);
    });
  };
  return {.traps = find_range(ring, sizeof(uint64_t) * length) == nullptr,
          .effect = effect,
          .role = KernelRole::kStampNode};
}

std::shared_ptr<WordWait> gate_wait(CUdeviceptr address) {
  const auto is_open = [address] {
    StampSlot* slot = find_slot(address);
    return slot == nullptr || std::atomic_ref(slot->is_open).load() != 0;
  };
  return std::make_shared<WordWait>(WordWait{.is_open = is_open, .is_gate = true});
}

}  // namespace gtime::sim
