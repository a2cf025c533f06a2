#pragma once

// The tables of hooked functions. A hook stands in for one library function. A process can hold
// several copies of that function (two drivers, or another tool's wrapper), so each real pointer
// gets a wrapper of its own.

#include <array>
#include <atomic>
#include <cstddef>
#include <functional>

#include "loader/routes.hpp"

namespace gtime {

struct Target {
  std::atomic<void*> function{};
  std::atomic<void*> vendor{};  // what the vendor's code has worked out about that function
};

struct Hook {
  static constexpr size_t kWrappers = 6;

  const char* name;
  void* (*wrapper)(size_t index);
  // For a name that the shim does not export, and answers only if it is asked by its own handle.
  void* (*found_in_shim)() = nullptr;
  std::array<Target, kWrappers> wrapped{};
  std::array<Target, Routes::kSlots> linked{};  // behind the shim's export
};

using VisitFunction = std::function<void(Hook&, void* real)>;

struct HookList {
  Hook* hooks;
  size_t size;
  VendorLibrary library;
  // The vendor is told of each lookup of a name that starts so and has no hook.
  const char* watched_prefix = nullptr;
  void (*on_watched_lookup)(const char* name) = nullptr;
  bool launches = true;  // false for all but the driver and the runtime
  // For a library with a resolver: the functions that it hands out, which need not be its exports.
  void (*for_each_resolved)(const link_map* copy, const VisitFunction& visit) = nullptr;
  Routes routes{};
};
// Null-terminated, and constant-initialised: dlsym can be called before any constructor.
extern HookList* const kHookLists[];

Hook* find_hook(const char* name);
// The hook in the list of `sibling` under whose name its library exports this function, if any.
Hook* find_hook_of_export(const Hook& sibling, const void* function);
HookList& list_of(const Hook& hook);
bool has_loaded_a_driver();
void note_unhooked_lookup(const char* name);

// Finds the functions behind all of a list's exports for that slot's copy, so that no later first
// call takes a lock. It leaves out those that another tool defines too.
void link_exports(HookList& list, size_t slot);

// What to give the program in place of `real`. That is `real` itself if it is null or the shim's
// own, or if every wrapper is taken.
void* wrap(Hook& hook, void* real);

}  // namespace gtime
