#pragma once

// The path that every kernel launch, copy and memset takes, whichever vendor and hook it came
// through. docs/internals/launch.md follows one launch from here to the report.

#include "base/cpu.hpp"
#include "base/guards.hpp"
#include "hang/progress_events.hpp"
#include "launch/launch_scope.hpp"
#include "vendor/generation.hpp"

namespace gtime {

// Makes `call` and accounts for the launch that `describe` returns, if the result is `success`.
//
// Most launches that are only counted run nothing but this. It is inlined and keeps the launch in
// registers, because stores queue behind the previous launch's write to the device.
template <class Result, class ConcreteVendor, class Describe, class Call>
[[gnu::always_inline]] inline Result time_launch(ConcreteVendor& vendor, Result success,
                                                 const Describe& describe, const Call& call) {
  CacheLookup known{.generation = Generation::now(), .frame = HookEntry::frame_here()};
  if (GTIME_UNLIKELY(inside_hook) || GTIME_UNLIKELY(Generation::is_bypass(known.generation)))
    return call();
  if (ThreadState* thread = ThreadState::current; GTIME_LIKELY(thread != nullptr)) {
    const bool is_self_timed = thread->buffer.hook_timer.is_due();
    const int64_t began = GTIME_UNLIKELY(is_self_timed) ? read_ticks() : 0;
    Launch launch = describe();  // GCC keeps a const one in memory
    CachedLaunch* cached = known.cached =
        thread->cache.find_cached(vendor, launch, thread->origin(), known.generation);
    const bool is_plain = GTIME_LIKELY(cached != nullptr) && GTIME_LIKELY(!launch.untimeable);
    const bool is_sampled = is_plain && GTIME_LIKELY(cached->stratum != nullptr) &&
                            GTIME_LIKELY(cached->limited_kernel == nullptr);
    if (GTIME_LIKELY(is_sampled))
      known.drawn_one_in = Sampler::draw(*cached->stratum, thread->random);
    if (cached == nullptr || GTIME_LIKELY(!cached->origin.is_off())) known.entered = read_ticks();
    if (GTIME_UNLIKELY(is_self_timed))
      thread->buffer.hook_timer.end(began, cached != nullptr, thread->random);
    if (GTIME_LIKELY(is_sampled) ? GTIME_LIKELY(known.drawn_one_in == 0)
                                 : is_plain && cached->excluded) {
      inside_hook = true;
      // Or it could land between another thread's events.
      StreamLock::Ticket ticket = cached->stream_lock->lock(
          lock_mode_of(launch, cached->stream_state->device.deferred.is_set()));
      if (GTIME_UNLIKELY(changes_stream_state(launch, *cached->stream_state)))
        before_untimed_launch(describe(), *cached, ticket);
      if (GTIME_UNLIKELY(cached->history->wants_progress_event()))
        record_progress_event(vendor, describe(), *cached->history);
      const uint64_t position = cached->add_to_history(ticket);
      const Result result = call();
      if (GTIME_UNLIKELY(result != success)) cached->history->remove(position);
      cached->stream_lock->unlock(ticket);
      if (GTIME_LIKELY(result == success)) {
        thread->buffer.count_launch();
        if (GTIME_UNLIKELY(launch.is_programmatic)) cached->counter->count_programmatic();
        if (launch.bytes > 0 && is_sampled) cached->counter->count_bytes(launch.bytes);
        cached->counter->count_untimed(GTIME_LIKELY(is_sampled) ? Reason::sampled_out
                                                                : *cached->excluded);
        thread->trace_launch(*cached, {known.entered, known.frame}, launch.may_wait);
        if (launch.kind == WorkKind::kernel)
          OpenCall::count_kernel(is_sampled ? cached->counter : nullptr);
      }
      inside_hook = false;
      return result;
    }
  }
  const Launch launch = describe();
  LaunchScope scope(vendor, launch, CacheLookup(known));
  const Result result = call();
  scope.finish(result == success);
  return result;
}

}  // namespace gtime
