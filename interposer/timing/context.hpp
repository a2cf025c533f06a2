#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "markers/device_queues.hpp"
#include "markers/event_pool.hpp"
#include "markers/host_waits.hpp"
#include "markers/stamps.hpp"
#include "markers/stream_lock.hpp"
#include "timing/launch_reader.hpp"
#include "timing/replay_reader.hpp"
#include "timing/timestamp_reader.hpp"
#include "vendor/vendor.hpp"

namespace gtime {

// The shim's markers and readers for one GPU context that the program has launched in. It holds
// no reference on the real context.
class Context {
 public:
  Context(Vendor& owner, ContextHandle context_handle, ContextInfo context_info,
          DeviceQueues& device_queues, uint32_t pool_pairs);

  // Under the drain thread's lock.
  bool is_idle() const { return reader.is_idle() && replays.is_idle() && timestamps.is_idle(); }
  // Whether launches get the runtime's timestamps, and no markers.
  bool has_timestamps() const {
    return info.timestamps != nullptr && info.timestamps->why_off() == nullptr;
  }
  bool has_room_for_events() const {
    return !info.max_queued_pairs || queued_pairs.load(kRelaxed) < *info.max_queued_pairs;
  }
  Calibration calibration() const;

  // After a late start, the call that ends it may have been missed. Retires it if so.
  void notice_unseen_end();

  Vendor& vendor;
  const ContextHandle handle;
  const ContextInfo info;
  const uint64_t serial;  // unlike the handle, never reused
  DeviceQueues& queues;
  Stamps stamps;
  EventPool pool;
  HostWaits host_waits;
  alignas(64) StreamLock stream_lock{
      StreamLock::Wait::until_timeout};  // for streams that run in one order
  LaunchReader reader;                   // under the drain thread's lock
  bool is_untracked = false;             // likewise; it is no longer watched for hangs
  StampRings stamp_rings;
  ReplayReader replays;
  TimestampReader timestamps;
  std::atomic<int32_t> queued_pairs = 0;        // counted only if there is a most
  std::atomic<bool> is_ending = false;          // the program is about to end it
  std::atomic<int64_t> waited_for_idle_ns = 0;  // to instrument graphs
  std::atomic<bool> retired = false;            // its events are dead, or about to be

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

  // The queues of a device, by its id in the run.
  DeviceQueues& queues_of(uint32_t device, std::optional<uint32_t> queues);
  // The first of a list that needs no lock.
  DeviceQueues* first_queues() const { return first_queues_.load(std::memory_order_acquire); }

 private:
  mutable std::mutex mutex_;
  List contexts_;
  std::map<uint32_t, DeviceQueues> queues_;
  std::atomic<DeviceQueues*> first_queues_ = nullptr;
};

}  // namespace gtime
