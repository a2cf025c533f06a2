#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "core/context.hpp"
#include "core/trail.hpp"

namespace gtime {

// Under --hang-after, asks a stream that has gone quiet whether its work is done. No event can tell
// that of launches that were not timed.
class StreamScout {
 public:
  // For launching threads. Another thread cannot name a per-thread stream.
  void add(StreamHandle stream, Trail& trail);
  // Call it before the stream is destroyed. It waits for a question about that stream to end.
  void remove(StreamHandle stream);

  // For the drainer, with a context that is not retired.
  void look(Context& context);
  void forget(const Context& context);

 private:
  struct Watched {
    Trail* trail = nullptr;
    uint64_t launched = 0;  // at the last look
  };
  using Key =
      std::pair<StreamHandle, uint64_t>;  // a default stream's handle recurs in each context

  void ask(Context& context, const Key& key, uint64_t launched);

  std::mutex mutex_;  // never held in the driver
  std::map<Key, Watched> streams_;
  std::atomic<const Trail*> asking_ = nullptr;
};

}  // namespace gtime
