#pragma once

// Keeps a value for each descriptor of a library, by its address. It takes no lock, so any thread
// may use it, also after a fork. As in the library, no thread may use a descriptor while another
// one changes or destroys it.

#include <array>
#include <atomic>
#include <cstdint>

#include "base/hash.hpp"

namespace gtime::rocblas {

template <class Value>
class DescriptorTable {
 public:
  // Does nothing if there is no room, which is rare with under 8,000 descriptors.
  void add(const void* descriptor, const Value& value) {
    if (descriptor == nullptr) return;
    // The library may have freed an earlier one at that address by itself.
    Slot* slot = slot_of(descriptor);
    for (size_t probe = 0; slot == nullptr && probe < kProbes; ++probe) {
      Slot& each = candidate(descriptor, probe);
      const void* none = nullptr;
      if (each.descriptor.compare_exchange_strong(none, descriptor)) slot = &each;
    }
    if (slot != nullptr) slot->value = value;
  }
  // Null for one that is not known.
  Value* find(const void* descriptor) {
    Slot* slot = slot_of(descriptor);
    return slot != nullptr ? &slot->value : nullptr;
  }
  void remove(const void* descriptor) {
    if (Slot* slot = slot_of(descriptor)) slot->descriptor = nullptr;
  }

 private:
  static constexpr size_t kSlots = 16'384;
  static constexpr size_t kProbes = 32;

  struct Slot {
    std::atomic<const void*> descriptor = nullptr;
    Value value{};
  };

  Slot& candidate(const void* descriptor, size_t probe) {
    return slots_[(mix(0, reinterpret_cast<uintptr_t>(descriptor)) + probe) % kSlots];
  }
  Slot* slot_of(const void* descriptor) {
    for (size_t probe = 0; descriptor != nullptr && probe < kProbes; ++probe) {
      Slot& slot = candidate(descriptor, probe);
      if (slot.descriptor.load(std::memory_order_acquire) == descriptor) return &slot;
    }
    return nullptr;
  }

  std::array<Slot, kSlots> slots_{};
};

}  // namespace gtime::rocblas
