#pragma once

// Finds which copy of a vendor's library a call of a hooked export was meant for. A process can
// hold several, each behind a plugin that was opened locally, and all those plugins bind to the
// shim's exports.

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <string_view>

#include "objects/loaded_object.hpp"

namespace gtime {

struct VendorLibrary {
  // Empty for a library that is also linked into others, or renamed: its function tells it then.
  std::string_view soname_start;
  const char* unhooked_function;  // that other tools have no reason to wrap
  std::string_view other_soname_start = soname_start;
};

// Where the copies of a library are loaded, in the order of loading.
class LoadedCopies {
 public:
  explicit LoadedCopies(const VendorLibrary& library);

  size_t size() const { return count_; }
  // These give an address within a copy, or null.
  const void* at(size_t index) const { return reinterpret_cast<const void*>(ranges_[index].begin); }
  const void* first() const { return at(0); }
  const void* if_within(const void* address) const;
  // Whether a library that is no copy, and comes after the shim, has a function of this name.
  bool has_other_definition(const char* name) const;

 private:
  std::array<AddressRange, 16> ranges_{};
  size_t count_ = 0;
};

// The copy that the library at this address is, needs or is bound to. Null if there is none.
const link_map* copy_used_by(const VendorLibrary& library, const void* address);

// What an export would pass this caller's call on to. Null while that depends on which copy will be
// global at the call. It keeps no library loaded.
void* find_in_callers_copy(const VendorLibrary& library, const char* name, const void* caller);

// Which copy each calling library is bound to. Lock-free.
class Routes {
 public:
  // One is for callers that have no copy, but may have another tool or implementation.
  static constexpr size_t kSlots = 5;

  struct Found {
    void* function = nullptr;    // null if there is none
    std::optional<size_t> slot;  // no value if the function may be gone after this call
  };

  std::optional<size_t> find_cached(const void* caller) const {
    for (const auto& each : callers_) {
      const uint64_t route = each.load(std::memory_order_relaxed);
      if (covers(route, caller)) return route % (1 << kSlotBits);
      if (route == 0) break;
    }
    return std::nullopt;
  }
  // What a call of `name` from `caller` would have reached without the shim.
  Found find(const VendorLibrary& library, const char* name, const void* caller);
  // The copy in that slot, which stays loaded, or null.
  const link_map* copy_in(size_t slot) const { return copies_[slot]; }
  // For when a library was unloaded, and another may have taken its addresses.
  void forget_callers();
  // Keeps those that are still loaded. Needs the loader's lock, held since before the unloading.
  void forget_unloaded_callers();

 private:
  static constexpr int kPageBits = 12;
  static constexpr int kSlotBits = 3;
  static constexpr int kFirstPageShift = 28;
  static constexpr uint64_t kMaxPages = uint64_t{1} << (kFirstPageShift - kSlotBits);
  // It has no pages, and unlike 0 does not end the list.
  static constexpr uint64_t kForgotten = 1;

  static bool covers(uint64_t route, const void* address) {
    const uint64_t page = reinterpret_cast<uintptr_t>(address) >> kPageBits;
    return page - (route >> kFirstPageShift) < (route >> kSlotBits) % kMaxPages;
  }
  std::optional<size_t> slot_of(const link_map* copy);
  void remember(uintptr_t begin, uintptr_t end, size_t slot);

  // A library's first page, its number of pages and its slot, in one word each.
  std::array<std::atomic<uint64_t>, 128> callers_{};
  std::array<std::atomic<const link_map*>, kSlots> copies_{};
};

}  // namespace gtime
