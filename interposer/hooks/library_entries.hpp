#pragma once

// What the hooks of the BLAS libraries and NCCL share. They only read a call's sizes, and pass it
// on as it is.

#include "base/cpu.hpp"
#include "drain/thread_buffer.hpp"
#include "hooks/entries.hpp"
#include "results/open_call.hpp"
#include "session/thread_state.hpp"
#include "vendor/generation.hpp"

namespace gtime {

// Counts the launches of `call` under the CallKey that `describe` makes with the library's help. A
// call that another one makes passes straight on, and so does any into a version that is not known.
template <class Real, class Describe, class Call>
int within_call(Real real, const Describe& describe, const Call& call) {
  if (GTIME_UNLIKELY(inside_hook) || GTIME_UNLIKELY(OpenCall::current != nullptr) ||
      GTIME_UNLIKELY(Generation::is_bypass(Generation::now())))
    return call();
  const auto* library = real.vendor();
  if (GTIME_UNLIKELY(library == nullptr)) return call();
  ThreadState* thread = ThreadState::current;
  const bool is_self_timed =
      GTIME_LIKELY(thread != nullptr) && GTIME_UNLIKELY(thread->buffer.hook_timer.is_next_due());
  const int64_t began = is_self_timed ? read_ticks() : 0;
  const OpenCall open(call_without_hooks([&] { return describe(*library); }));
  if (GTIME_LIKELY(thread != nullptr)) __builtin_prefetch(&thread->origins.recent_call(open));
  if (is_self_timed) thread->buffer.hook_timer.add_to_next(began);
  return call();
}

}  // namespace gtime

// For a `Library`, whose constructor takes the `copy`.
#define GTIME_QUERY_MEMBER(name, parameters) std::add_pointer_t<int parameters> name = nullptr;
#define GTIME_FIND_QUERY(name, parameters) find_function(copy, #name, name);

// Defines `hook_list` and the exports of a list of calls, in a namespace that has their `Library`.
// Each handler gets the call's name before its arguments.
// clang-format off
#define GTIME_CALL_ID(name, ...) name,
#define GTIME_CALL_ENTRIES(name, handler, parameters, arguments) \
  constexpr auto on_##name = [](auto real, auto... given) { return handler(#name, real, given...); }; \
  using name##_entries = Entries<Library, hook_list, HookId::name, int parameters, on_##name>;
#define GTIME_CALL_HOOK(name, ...) Hook{#name, name##_entries::wrapper},
#define GTIME_CALL_EXPORT(name, handler, parameters, arguments) \
  GTIME_EXPORT int name parameters { return name##_entries::linked arguments; }

#define GTIME_DEFINE_LIBRARY_HOOKS(CALLS) \
  namespace { \
  enum class HookId : size_t { CALLS(GTIME_CALL_ID) count }; \
  CALLS(GTIME_CALL_ENTRIES) \
  constinit std::array<Hook, static_cast<size_t>(HookId::count)> hooks = {CALLS(GTIME_CALL_HOOK)}; \
  } \
  constinit HookList hook_list = { \
      .hooks = hooks.data(), .size = hooks.size(), .library = Library::kLibrary, .launches = false}; \
  CALLS(GTIME_CALL_EXPORT)
// clang-format on
