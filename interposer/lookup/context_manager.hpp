#pragma once

#include <functional>
#include <mutex>

#include "drain/drain_thread.hpp"
#include "results/id_registry.hpp"

namespace gtime {

// Creates the shim's Context at the first launch in a GPU context, grows its event pool, and
// retires it before the driver destroys its events. Thread-safe.
class ContextManager {
 public:
  using Filter = std::function<bool(const Context&)>;

  // `on_open` is called for each new context, by one thread at a time.
  ContextManager(Contexts& contexts, DrainThread& drain_thread, IdRegistry& ids,
                 WarningLog& warnings, std::function<void(const Vendor&)> on_open)
      : contexts_(contexts),
        drain_thread_(drain_thread),
        ids_(ids),
        warnings_(warnings),
        on_open_(std::move(on_open)) {}

  std::shared_ptr<Context> open(Vendor& vendor, ContextHandle handle, StreamHandle stream);
  // A chain of new pairs, or null if the pool cannot grow.
  TimedLaunch* grow_pool(Context& context);

  // Waits a bounded time for their work in flight first.
  void drain_and_retire(const Filter& will_end);
  // Makes `call` while the drain thread reads no events.
  void with_drain_paused(const std::function<void()>& call);
  // These make the program's call on a primary context. A release may end it, which shows only
  // afterwards, and a retain must not revive it before then.
  void release_primary(const std::function<void()>& release, const Filter& has_ended);
  void retain_primary(const std::function<void()>& retain);

 private:
  Contexts::List select(const Filter& filter) const;
  void retire(const Contexts::List& contexts);

  Contexts& contexts_;
  DrainThread& drain_thread_;
  IdRegistry& ids_;
  WarningLog& warnings_;
  const std::function<void(const Vendor&)> on_open_;
  // Held while a primary context may end, and to begin using one. Taken before the drain thread's.
  std::mutex primary_mutex_;
};

}  // namespace gtime
