#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "core/event_pool.hpp"
#include "core/pair_reader.hpp"
#include "core/replay_reader.hpp"
#include "core/stream_turn.hpp"
#include "core/vendor.hpp"

namespace gtime {

// A GPU context that the program has launched in. It holds no reference on the real one.
class Context {
 public:
  Context(Vendor& owner, ContextHandle context_handle, ContextInfo context_info,
          uint32_t pool_pairs);

  // Under the drainer's lock.
  bool is_idle() const { return reader.is_idle() && replays.is_idle(); }

  Vendor& vendor;
  const ContextHandle handle;
  const ContextInfo info;
  const uint64_t serial;  // unlike the handle, never reused
  EventPool pool;
  StreamTurn turn{StreamTurn::Patience::once};  // for the streams that share an order
  PairReader reader;                            // under the drainer's lock
  bool is_written_off = false;                  // likewise; its trails are followed no further
  ReplayReader replays;
  std::atomic<std::atomic<uint32_t>*> gate_word = nullptr;  // in memory that the GPU can read
  std::atomic<uint32_t> streams = 0;                        // that have been launched on
  std::atomic<uint32_t> newest_stream = 0;
  std::atomic<bool> retired = false;  // its events are dead, or about to be
};

class Contexts {
 public:
  using List = std::vector<std::shared_ptr<Context>>;

  // Null if the handle is new, or new again since its context was retired.
  std::shared_ptr<Context> find(ContextHandle handle) const;
  // Returns `context`, or the one that another thread added for its handle first.
  std::shared_ptr<Context> add(std::shared_ptr<Context> context);
  // Includes retired ones that a launching thread still refers to.
  List all() const;
  // Removes and returns the retired ones that none does.
  List take_unused();

 private:
  std::shared_ptr<Context> find_locked(ContextHandle handle) const;

  mutable std::mutex mutex_;
  List contexts_;
};

}  // namespace gtime
