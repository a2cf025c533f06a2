// What commands do to memory. Reads and writes wait in a queue and happen in the order of their
// device times, once a call has shown the host that those times have passed.

#include <cstring>

#include "controls.h"
#include "internal.h"
#include "mix.h"

namespace gtime::sim {
namespace {

constexpr size_t kMaxPendingEffects = 1 << 14;
// A longer copy also reads at its end, which saves holding its bytes.
constexpr size_t kLongestHeldCopy = 4096;

// Looked up at each use, since a graph can outlive an allocation.
struct Operand {
  Operand(CUdeviceptr start, size_t size)
      : address(start), bytes(size), pageable(!is_allocated(start)) {}

  std::byte* data() const {
    return pageable ? reinterpret_cast<std::byte*>(address) : find_range(address, bytes);
  }

  void write(const std::byte* source) const {
    std::byte* target = data();
    if (target != nullptr && source != nullptr && controls().moves_data)
      std::memmove(target, source, bytes);
  }

  CUdeviceptr address;
  size_t bytes;
  bool pageable;
};

uint64_t read_cell(CUdeviceptr address) {
  uint64_t value = 0;
  if (const auto* cell = find_range(address, sizeof value)) std::memcpy(&value, cell, sizeof value);
  return value;
}

int64_t transfer_ns(size_t bytes) { return static_cast<int64_t>(bytes) / kCopyBytesPerNs; }

bool crosses_bus(bool reads_host, bool writes_host, size_t bytes) {
  return reads_host != writes_host && (writes_host || bytes > kLongestInlineCopy);
}

}  // namespace

void at(int64_t time_ns, const Execution& execution, std::function<void()> action) {
  driver().pending_effects.emplace(time_ns,
                                   PendingEffect{&execution.context->root(), std::move(action)});
}

void apply_due_effects() {
  auto& pending = driver().pending_effects;
  if (pending.empty()) return;
  for (const int64_t time_ns = now_ns(); !pending.empty() && pending.begin()->first <= time_ns;) {
    const auto entry = pending.extract(pending.begin());
    if (entry.key() < entry.mapped().context->fault_ns) entry.mapped().action();
  }
}

void limit_pending_effects() {
  if (driver().pending_effects.size() > kMaxPendingEffects) apply_due_effects();
}

void end_effects_of(const Context& context) {
  apply_due_effects();
  std::erase_if(driver().pending_effects,
                [&](const auto& entry) { return entry.second.context == &context; });
}

Effect mix_effect(CUdeviceptr target, CUdeviceptr source, uint64_t salt) {
  return [=](const Execution& execution) {
    const auto result = std::make_shared<uint64_t>();
    at(execution.start_ns, execution,
       [=] { *result = mix(read_cell(target), read_cell(source), salt); });
    at(execution.end_ns, execution, [=] {
      if (auto* cell = find_range(target, sizeof *result)) {
        std::memcpy(cell, result.get(), sizeof *result);
      }
    });
  };
}

Work copy_work(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  const Operand target(to, bytes);
  const Operand source(from, bytes);
  const auto effect = [=](const Execution& execution) {
    if (bytes > kLongestHeldCopy) {
      return at(execution.end_ns, execution, [=] { target.write(source.data()); });
    }
    const auto held = std::make_shared<std::vector<std::byte>>(bytes);
    at(execution.start_ns, execution, [=] {
      if (const std::byte* data = source.data()) held->assign(data, data + bytes);
    });
    at(execution.end_ns, execution, [=] { target.write(held->data()); });
  };
  return {.type = CU_GRAPH_NODE_TYPE_MEMCPY,
          .duration_ns = transfer_ns(bytes),
          .effect = effect,
          .reads_host = is_on_host(from),
          .writes_host = is_on_host(to),
          .crosses_bus = crosses_bus(is_on_host(from), is_on_host(to), bytes),
          .to = to,
          .from = from,
          .bytes = bytes};
}

Work staged_copy_work(CUdeviceptr to, const void* from, size_t bytes) {
  const auto* first = static_cast<const std::byte*>(from);
  const auto staged = std::make_shared<std::vector<std::byte>>(first, first + bytes);
  const auto effect = [staged, target = Operand(to, bytes)](const Execution& execution) {
    at(execution.end_ns, execution, [=] { target.write(staged->data()); });
  };
  return {.type = CU_GRAPH_NODE_TYPE_MEMCPY,
          .duration_ns = transfer_ns(bytes),
          .effect = effect,
          .crosses_bus = crosses_bus(true, is_on_host(to), bytes)};
}

Work fill_work(CUdeviceptr to, unsigned value, size_t element_bytes, size_t count) {
  require(element_bytes == 1 || element_bytes == 2 || element_bytes == 4);
  require(to % element_bytes == 0 && count <= kMemoryBytes);
  const size_t bytes = count * element_bytes;
  require(find_range(to, bytes) != nullptr);
  const auto write = [=] {
    std::byte* data = find_range(to, bytes);
    if (data == nullptr || !controls().moves_data) return;
    std::memcpy(data, &value, element_bytes);
    for (size_t done = element_bytes; done < bytes; done *= 2) {
      std::memcpy(data + done, data, std::min(done, bytes - done));
    }
  };
  return {.type = CU_GRAPH_NODE_TYPE_MEMSET,
          .duration_ns = transfer_ns(bytes),
          .effect = [=](const Execution& execution) { at(execution.end_ns, execution, write); },
          .writes_host = is_on_host(to),
          .to = to,
          .bytes = bytes};
}

// The function runs with the lock held, which is safe because it may not call the driver.
Work host_work(CUhostFn function, void* data) {
  require(function != nullptr);
  return {.type = CU_GRAPH_NODE_TYPE_HOST,
          .duration_ns = kHostFunctionNs,
          .effect = [=](const Execution& execution) {
            at(execution.end_ns, execution, [=] { function(data); });
          }};
}

}  // namespace gtime::sim
