#pragma once

// Generates the entry points of a hooked function from its handler: the export, for programs that
// link the vendor's library, and the wrappers that dlsym and the like hand out. A handler takes the
// real function and then that function's own arguments.

#include <array>
#include <utility>

#include "base/cpu.hpp"
#include "base/guards.hpp"
#include "hooks/instances.hpp"
#include "loader/hook.hpp"
#include "objects/hook_limit.hpp"

namespace gtime {

// The real function behind a hook.
template <class ConcreteVendor, class Function>
struct Real {
  Target& target;

  template <class... Arguments>
  auto operator()(Arguments... arguments) const {
    return reinterpret_cast<Function*>(target.function.load(std::memory_order_relaxed))(
        arguments...);
  }
  // Null if the library lacks what timing needs.
  ConcreteVendor* vendor() const { return Instances<ConcreteVendor>::behind(target); }
};

template <class ConcreteVendor, HookList& List, auto Id, class Function, const auto& Handler>
struct Entries;

template <class ConcreteVendor, HookList& List, auto Id, class Result, class... Arguments,
          const auto& Handler>
struct Entries<ConcreteVendor, List, Id, Result(Arguments...), Handler> {
  using Function = Result(Arguments...);

  static Hook& hook() { return List.hooks[static_cast<size_t>(Id)]; }

  // Not inlined, so that all the entries of a hook share one body.
  // Instrumenting a copy of the whole launch path for each hook would take a minute.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
  [[gnu::flatten]]
#endif
  [[gnu::noinline]] static Result
  handle(Target& target, Arguments... arguments) {
    return Handler(Real<ConcreteVendor, Function>{target}, arguments...);
  }

  template <size_t Index>
  static Result wrapped(Arguments... arguments) {
    return handle(hook().wrapped[Index], arguments...);
  }

  static void* wrapper(size_t index) {
    static constexpr auto kTable = []<size_t... Index>(std::index_sequence<Index...>) {
      return std::array{&wrapped<Index>...};
    }
    (std::make_index_sequence<Hook::kWrappers>());
    return reinterpret_cast<void*>(kTable[index]);
  }

  [[gnu::noinline]] static Result first_linked(const void* caller, Arguments... arguments) {
    const Routes::Found found = [&] {
      const ErrnoCancelGuard guard;
      const Routes::Found route = List.routes.find(List.library, hook().name, caller);
      if (route.slot) link_exports(List, *route.slot);
      return route;
    }();
    if (found.function == nullptr) return static_cast<Result>(ConcreteVendor::kNoLibrary);
    if (!found.slot) {
      function_at_hook_limit = hook().name;
      return reinterpret_cast<Function*>(found.function)(arguments...);
    }
    hook().linked[*found.slot].function = found.function;
    return handle(hook().linked[*found.slot], arguments...);
  }

  // It must be inlined into the export, whose return address it reads.
  [[gnu::always_inline]] static Result linked(Arguments... arguments) {
    const void* caller = __builtin_return_address(0);
    const std::optional<size_t> slot = List.routes.find_cached(caller);
    if (GTIME_LIKELY(slot &&
                     hook().linked[*slot].function.load(std::memory_order_acquire) != nullptr)) {
      return handle(hook().linked[*slot], arguments...);
    }
    return first_linked(caller, arguments...);
  }
};

}  // namespace gtime
