#pragma once

#include "base/random.hpp"
#include "trace/call_tracer.hpp"

namespace gtime {

class Session;

// What a thread of the program needs to launch. The session makes it at the thread's first launch,
// and it ends with the thread.
struct ThreadState {
  // The calling thread's, or null. In a forked child it may still be of the parent's session.
  static constinit inline thread_local ThreadState* current = nullptr;
  // Makes it, and the session, if need be. Null if this process is not to be timed.
  static ThreadState* open();

  // The same for a call that is no launch, and so starts no session. Null while paused. It keeps
  // errno.
  static ThreadState* open_if_tracing() noexcept;

  // Where in the program the thread is now. It keeps errno.
  [[gnu::always_inline]] Origin origin() {
    if (GTIME_UNLIKELY(!origins.is_up_to_date())) return update_origin();
    Origin origin = origins.last();
    const OpenCall* call = OpenCall::current;
    if (GTIME_LIKELY(call == nullptr) || origin.exclusion()) return origin;
    const OriginFinder::RecentCall& recent = origins.recent_call(*call);
    if (GTIME_UNLIKELY(recent.hash != call->hash)) return update_origin();
    origin.call = CallMark::of(recent.id, !call->has_kernel).bits & CallMark::kMask;
    return origin;
  }
  Origin update_origin() noexcept;
  // After a launch that the driver accepted.
  [[gnu::always_inline]] void trace_launch(CachedLaunch& cached, HookEntry entered, bool may_wait) {
    if (GTIME_UNLIKELY(!tracer.try_add_plain_launch(cached, entered, may_wait)))
      tracer.add_launch(cached, entered, may_wait, origins, random);
  }

  Session& session;
  Sampler& sampler;
  ResultBuffer& results;
  PollingSwitch& polling;
  ThreadBuffer& buffer;
  Random random;
  const int32_t id;
  OriginFinder origins;
  LaunchCache cache;
  CallTracer tracer;
  // The streams of its latest timed launch, and of its latest one whose stop was deferred.
  StreamState* timed_stream = nullptr;
  StreamHandle timed_stream_handle = nullptr;
  StreamState* deferred_stream = nullptr;
  bool has_synchronized = false;    // with the first of them, since that launch
  bool has_recorded_event = false;  // since it last waited for the GPU
};

}  // namespace gtime
