#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "hang/launch_history.hpp"
#include "timing/context.hpp"

namespace gtime {

// Under --hang-after, queries a stream that takes no more launches, to learn whether its work is
// done. No event can tell that of launches that were not timed.
class IdleStreamProbe {
 public:
  // For launching threads. Another thread cannot name a per-thread stream.
  void add(StreamHandle stream, LaunchHistory& history);
  // Call it before the stream is destroyed. It waits for a query of that stream to end.
  void remove(StreamHandle stream);

  // For the drain thread, with a context that is not retired.
  void check(Context& context);
  void forget(const Context& context);

 private:
  struct Watched {
    LaunchHistory* history = nullptr;
    uint64_t launched = 0;  // at the last check
  };
  using Key =
      std::pair<StreamHandle, uint64_t>;  // a default stream's handle recurs in each context

  void query(Context& context, const Key& key, uint64_t launched);

  std::mutex mutex_;  // never held in the driver
  std::map<Key, Watched> streams_;
  std::atomic<const LaunchHistory*> querying_ = nullptr;
};

}  // namespace gtime
