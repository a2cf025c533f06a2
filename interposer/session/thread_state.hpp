#pragma once

#include "base/random.hpp"
#include "lookup/launch_cache.hpp"

namespace gtime {

class Session;

// What a thread of the program needs to launch. The session makes it at the thread's first launch,
// and it ends with the thread.
struct ThreadState {
  // The calling thread's, or null. In a forked child it may still be of the parent's session.
  static constinit inline thread_local ThreadState* current = nullptr;
  // Makes it, and the session, if need be. Null if this process is not to be timed.
  static ThreadState* open();

  // Where in the program the thread is now. It keeps errno.
  [[gnu::always_inline]] Origin origin() {
    return origins.is_up_to_date() ? origins.last() : update_origin();
  }
  Origin update_origin() noexcept;

  Session& session;
  const Settings& settings;
  Sampler& sampler;
  ResultBuffer& results;
  PollingSwitch& polling;
  ThreadBuffer& buffer;
  Random random;
  const int32_t id;
  OriginFinder origins;
  LaunchCache cache;
  // The streams of its latest timed launch, and of its latest one whose stop was deferred.
  StreamState* timed_stream = nullptr;
  StreamHandle timed_stream_handle = nullptr;
  StreamState* deferred_stream = nullptr;
  bool has_synchronized = false;    // with the first of them, since that launch
  bool has_recorded_event = false;  // since it last waited for the GPU
};

}  // namespace gtime
