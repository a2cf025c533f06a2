#pragma once

#include <atomic>
#include <memory>
#include <new>

#include "base/cpu.hpp"
#include "base/guards.hpp"
#include "base/log.hpp"
#include "loader/hook.hpp"
#include "loader/kept_libraries.hpp"
#include "loader/link_chain.hpp"
#include "loader/real_symbols.hpp"

namespace gtime {

// Keeps one object for each loaded copy of a hooked library, such as the CUDA driver. They are
// never destroyed.
template <class ConcreteVendor>
class Instances {
 public:
  // The one that a hooked function belongs to. Null if it lacks what timing needs.
  static ConcreteVendor* behind(Target& target) noexcept {
    void* known = target.vendor.load(std::memory_order_acquire);
    Instance* instance =
        GTIME_LIKELY(known != nullptr) ? static_cast<Instance*>(known) : resolve(target);
    return GTIME_LIKELY(instance != nullptr) && GTIME_LIKELY(instance->vendor.is_complete())
               ? &instance->vendor
               : nullptr;
  }

 private:
  static AddressRange extent_of(const link_map* library) {
    const auto object =
        object_containing(find_in_library(library, ConcreteVendor::kLibrary.unhooked_function));
    return object ? object->segments() : AddressRange{};
  }

  struct Instance {
    explicit Instance(const link_map* copy)
        : vendor(copy), library(copy), extent(extent_of(copy)) {}

    ConcreteVendor vendor;
    const link_map* library;
    AddressRange extent;
    Instance* next = nullptr;
  };

  // The function may be another tool's wrapper. What counts is the library with the events.
  static const link_map* library_behind(const void* function) {
    const VendorLibrary& wanted = ConcreteVendor::kLibrary;
    const void* unhooked_function = find_symbol_from(function, wanted.unhooked_function);
    return library_containing(unhooked_function != nullptr ? unhooked_function
                                                           : LoadedCopies(wanted).first());
  }

  [[gnu::noinline]] static Instance* resolve(Target& target) noexcept {
    for (Instance* instance = newest_; instance != nullptr; instance = instance->next) {
      if (!instance->extent.contains(target.function.load())) continue;
      target.vendor = instance;
      return instance;
    }
    const ErrnoCancelGuard guard;
    const link_map* library = library_behind(target.function);
    if (library != nullptr && !keep_loaded(library)) return nullptr;
    std::unique_ptr<Instance> fresh;
    for (Instance* newest = newest_;;) {
      for (Instance* instance = newest; instance != nullptr; instance = instance->next) {
        if (instance->library != library) continue;
        target.vendor = instance;
        return instance;
      }
      if (!fresh) fresh.reset(new (std::nothrow) Instance(library));
      if (!fresh) return nullptr;
      fresh->next = newest;
      if (newest_.compare_exchange_strong(newest, fresh.get())) break;
    }
    if constexpr (requires { ConcreteVendor::kIncompleteWarning; }) {
      if (!fresh->vendor.is_complete()) log_message(ConcreteVendor::kIncompleteWarning);
    }
    target.vendor = fresh.get();
    return fresh.release();
  }

  static constinit inline std::atomic<Instance*> newest_ = nullptr;
};

}  // namespace gtime
