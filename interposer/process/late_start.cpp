// The ways into a process that did not preload the shim: gtime attach, gtime.record() and the
// driver's CUDA_INJECTION64_PATH. Each loads it with dlopen, and calls a function here.

#include <dlfcn.h>
#include <fmt/format.h>

#include "base/guards.hpp"
#include "base/log.hpp"
#include "loader/hook.hpp"
#include "loader/link_chain.hpp"
#include "loader/real_symbols.hpp"
#include "loader/rebind.hpp"
#include "process/child_environment.hpp"
#include "process/pointer_swap.hpp"
#include "session/session.hpp"
#include "vendor/generation.hpp"

namespace gtime {
namespace {

using Entry = void (*)(bool);

constinit std::atomic<bool> has_begun = false;
constinit std::atomic<bool> is_hooked = false;

// Two copies would each count every launch. Gives the entry of the one that came first, if another
// did. Otherwise this one becomes global, so that later libraries call its __gmon_start__.
Entry defer_to_other_shim() {
  if (is_preloaded()) return nullptr;
  void* first = nullptr;
  with_loader_lock([&] {
    first = find_symbol(RTLD_DEFAULT, "gtime_accept_attach");
    using Dlopen = void* (*)(const char*, int);
    if (is_in_shim(first)) {
      reinterpret_cast<Dlopen>(find_next_symbol("dlopen"))(shim_link()->l_name,
                                                           RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL);
    }
  });
  return is_in_shim(first) ? nullptr : reinterpret_cast<Entry>(first);
}

void hook_loaded_libraries() {
  // First, so that what is looked up from now on is wrapped.
  rebind_loaded_libraries();
  swap_kept_pointers();
  is_hooked = true;
}

void accept_attach(bool may_set_variables) {
  if (!is_preloaded() && !has_begun.exchange(true)) {
    is_log_muted = true;
    if (has_loaded_a_driver()) {
      Session::begin_late();
      Generation::set_bypass(true);
    }
  }
  // Again if memory was short the last time.
  if (!is_preloaded() && !is_hooked) {
    startup();
    hook_loaded_libraries();
  }
  static constinit std::atomic<bool> has_set_variables = false;
  if (may_set_variables && !Startup::reads_environment && !has_set_variables.exchange(true))
    export_child_environment();
  Session::invite_attach();
}

void begin_by_injection() {
  if (is_preloaded() || has_begun.exchange(true)) return;
  Startup::reads_environment = true;
  has_original_stderr();
  Session::begin_late();
  export_child_environment();
  hook_loaded_libraries();
}

template <class Work>
void unless_it_fails(const Work& work) noexcept {
  const ErrnoCancelGuard guard;
  try {
    work();
  } catch (const std::exception& error) {
    log_message(fmt::format("{}; the program runs untimed", error.what()));
  }
}

}  // namespace
}  // namespace gtime

// Makes the process take the requests of gtime attach. It may be called again and again.
GTIME_EXPORT void gtime_accept_attach(bool may_set_variables) noexcept {
  gtime::unless_it_fails([&] {
    const gtime::Entry other = gtime::defer_to_other_shim();
    (other != nullptr ? other : gtime::accept_attach)(may_set_variables);
  });
}

// Swaps those of the function pointers at these addresses that are hooked. For Python's ctypes.
GTIME_EXPORT void gtime_swap_pointers(void** const* pointers, size_t count) noexcept {
  gtime::unless_it_fails([&] { gtime::swap_pointers({pointers, count}); });
}

// The driver calls this within cuInit. The program's libraries have looked its functions up by
// then. NOLINTNEXTLINE(readability-identifier-naming)
GTIME_EXPORT int InitializeInjection() noexcept {
  gtime::unless_it_fails([] {
    if (gtime::defer_to_other_shim() == nullptr) gtime::begin_by_injection();
  });
  return 1;
}
