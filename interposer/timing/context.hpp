#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "timing/event_pool.hpp"
#include "timing/pair_reader.hpp"
#include "timing/replay_reader.hpp"
#include "timing/stream_lock.hpp"
#include "vendor/vendor.hpp"

namespace gtime {

// The shim's event pool and readers for one GPU context that the program has launched in. It holds
// no reference on the real context.
class Context {
 public:
  Context(Vendor& owner, ContextHandle context_handle, ContextInfo context_info,
          uint32_t pool_pairs);

  // Under the drain thread's lock.
  bool is_idle() const { return reader.is_idle() && replays.is_idle(); }

  Vendor& vendor;
  const ContextHandle handle;
  const ContextInfo info;
  const uint64_t serial;  // unlike the handle, never reused
  EventPool pool;
  StreamLock stream_lock{StreamLock::Wait::until_timeout};  // for streams that run in one order
  PairReader reader;                                        // under the drain thread's lock
  bool is_untracked = false;  // likewise; it is no longer watched for hangs
  ReplayReader replays;
  std::atomic<std::atomic<uint32_t>*> gate_word =
      nullptr;                        // that a StreamGate makes the GPU wait on
  std::atomic<uint32_t> streams = 0;  // that have been launched on
  std::atomic<uint32_t> newest_stream = 0;
  std::atomic<bool> retired = false;  // its events are dead, or about to be

 private:
  static constinit inline std::atomic<uint64_t> last_serial_ = 0;
};

// The contexts that the program has launched in. Thread-safe.
class Contexts {
 public:
  using List = std::vector<std::shared_ptr<Context>>;

  // Null if the handle is new, or new again since its context was retired.
  std::shared_ptr<Context> find(ContextHandle handle) const;
  // Its handle must be new.
  std::shared_ptr<Context> add(std::shared_ptr<Context> context);
  // Includes retired ones that a launching thread still refers to.
  List all() const;
  // Removes and returns the retired ones that none does.
  List take_unused();

 private:
  mutable std::mutex mutex_;
  List contexts_;
};

}  // namespace gtime
