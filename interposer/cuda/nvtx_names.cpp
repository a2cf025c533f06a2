#include "cuda/nvtx_names.hpp"

#include <array>
#include <atomic>
#include <cstring>
#include <functional>

#include "base/guards.hpp"

namespace gtime::cuda {
namespace {

constexpr int kSlotBits = 15;
// It leaves free slots, at which every search ends.
constexpr size_t kMaxNames = size_t{3} << (kSlotBits - 2);

struct Slot {
  std::atomic<const void*> handle;
  std::atomic<const char*> text;  // never freed, since another thread may be reading it
};

constinit std::array<Slot, size_t{1} << kSlotBits> slots{};
constinit std::atomic<size_t> name_count = 0;

// The handle's own slot, or else the free one that it would take.
Slot& slot_for(const void* handle) {
  size_t index = reinterpret_cast<uintptr_t>(handle) * 0x9E3779B97F4A7C15 >> (64 - kSlotBits);
  for (;; index = (index + 1) % slots.size()) {
    const void* held = slots[index].handle;
    if (held == nullptr || held == handle) return slots[index];
  }
}

}  // namespace

const void* handle_for_name(std::string_view text) {
  return reinterpret_cast<const void*>(std::hash<std::string_view>()(text) | 1);
}

void keep_name(const void* handle, std::string_view text) noexcept {
  if (handle == nullptr) return;
  // Another tool may give a handle out again, for another text.
  const char* known = kept_name(handle);
  if ((known != nullptr && known == text) || name_count++ >= kMaxNames) return;
  const ErrnoCancelGuard guard;
  for (;;) {
    Slot& slot = slot_for(handle);
    const void* held = nullptr;
    if (!slot.handle.compare_exchange_strong(held, handle) && held != handle) continue;
    slot.text = strndup(text.data(), text.size());
    return;
  }
}

const char* kept_name(const void* handle) {
  const Slot& slot = slot_for(handle);
  return slot.handle == handle ? slot.text.load() : nullptr;
}

}  // namespace gtime::cuda
