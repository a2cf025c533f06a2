#pragma once

// Tells whether a stream has one of the GPU's hardware queues to itself. A timed event blocks its
// queue until the work before it has ended, and with it every stream that shares the queue, so only
// then may an event follow a launch. docs/internals/markers.md gives the rule and its reasons.

#include <atomic>
#include <utility>
#include <vector>

#include "markers/deferred_stop.hpp"
#include "markers/polled_share.hpp"
#include "markers/stream_state.hpp"

namespace gtime {

// One device's streams, over all its contexts. Thread-safe.
class DeviceQueues {
 public:
  explicit DeviceQueues(std::optional<uint32_t> queues);

  // False where events make no stream wait for another.
  bool are_shared() const { return queues_.has_value(); }
  // For a stream that is busy, and has had so many launches. With `expects_more_streams`, it proves
  // nothing that the program has few so far.
  bool is_private(const RowState& row, uint64_t launches, bool expects_more_streams) const;
  // Whether each busy stream has a queue of its own for now, with half of them in reserve.
  bool has_spare_queues() const {
    return !queues_ || std::cmp_less_equal(std::max(1, busy_.load(kRelaxed)), *queues_ / 2);
  }
  bool is_idle() const { return busy_.load(kRelaxed) == 0; }
  // Whether the ends of launches on several streams are left to polling.
  bool has_many_polled() const { return busy_.load(kRelaxed) > 1 && !has_spare_queues(); }
  // Whether some busy streams share a queue for certain.
  bool is_oversubscribed() const {
    return queues_ && std::cmp_greater(busy_.load(kRelaxed), *queues_);
  }
  // Whether launches of this row on further streams could make the driver hand out a queue that a
  // stop event blocks. They must then come slowly, and without start events.
  bool may_hand_out_blocked_queue(const RowState& row) const;
  // Whether no other stream is busy, but with copies.
  bool has_card_alone(const StreamState& stream) const {
    return with_kernels_.load(kRelaxed) <= (stream.has_kernels.load(kRelaxed) ? 1 : 0);
  }

  // Call it before each launch on the stream, and for one that still runs.
  void note_busy(StreamState& stream, const RowState& row, bool is_copy) {
    if (stream.use.load(kRelaxed) != StreamState::Use::busy) mark_busy(stream);
    if (!is_copy && !stream.has_kernels.load(kRelaxed)) mark_kernels(stream, row);
  }
  // For a kernel or a timed event of the program, which blocks the queue until the launch at
  // `position` has ended.
  void note_command_behind(StreamState& stream, uint64_t position) {
    if (!stream.has_kernels.load(kRelaxed)) return;
    stream.blocked_position.store(static_cast<uint32_t>(position), kRelaxed);
    if (!stream.may_block.load(kRelaxed) && !stream.may_block.exchange(true)) ++may_block_;
  }
  bool has_stop_events() const { return ending_in_stop_event_.load(kRelaxed) > 0; }
  // With every queue blocked, the driver would put a further stream behind any of them. The first
  // tells whether that may be so. The second needs a pass of the drain thread, and tells whether it
  // is, and only a stop event blocks one of them. Its kernel may be waiting for that stream.
  bool may_lack_free_queue() const;
  bool lacks_free_queue() const {
    return by_stop_events_in_pass_ > 0 && std::cmp_greater_equal(blocked_in_pass_, *queues_);
  }
  // For the drain thread, once for each stream in a pass.
  void note_blocked_queue(bool is_only_by_stop_event) {
    ++blocked_in_pass_;
    by_stop_events_in_pass_ += is_only_by_stop_event ? 1 : 0;
  }
  // Until the stop events have fired.
  void give_up_on_free_queue() { has_given_up_ = true; }
  void note_idle(StreamState& stream);
  // After a launch without a stop event, a queue is blocked only if the program has blocked it.
  void set_ends_in_stop_event(StreamState& stream, bool is_stop_event) {
    if (stream.ends_in_stop_event.load(kRelaxed) != is_stop_event &&
        stream.ends_in_stop_event.exchange(is_stop_event) != is_stop_event)
      ending_in_stop_event_ += is_stop_event ? 1 : -1;
  }
  // A gate delays the kernel behind it, and no other stream's first kernel may overtake that.
  // `closed_ns` is how much longer the gate, or a calibration run, may hold its stream.
  void note_gate(int64_t closed_ns);
  // For the drain thread, before it tells which streams still have work.
  void age_streams(int64_t now_ns);

  alignas(64) DeferredStop deferred;
  // Timed launches that have begun while it was oversubscribed, and that have ended.
  std::atomic<uint32_t> brackets_opened = 0;
  std::atomic<uint32_t> brackets_closed = 0;
  alignas(64) PolledShare polled_share;
  DeviceQueues* next = nullptr;  // in the process's list

 private:
  void mark_busy(StreamState& stream);
  void mark_kernels(StreamState& stream, const RowState& row);
  // For a stream that has just become idle.
  void drop_from_busy_counts(StreamState& stream);
  void note_many_busy(int64_t now_ns);

  const std::optional<uint32_t> queues_;
  alignas(64) std::atomic<int32_t> busy_ = 0;
  std::atomic<int32_t> with_kernels_ = 0;
  std::atomic<int32_t> ending_in_stop_event_ = 0;
  std::atomic<int32_t> may_block_ = 0;
  std::atomic<bool> has_given_up_ = false;
  // When more than half as many streams as queues were last busy, and whether that is long ago.
  std::atomic<int64_t> many_busy_ns_ = 0;
  std::atomic<bool> has_long_had_few_ = true;
  std::atomic<uint64_t> created_before_busy_ = 0;
  std::atomic<int64_t> gated_until_ns_ = 0;
  // The last stream to become busy, since when no other has been, and whether that is long ago.
  std::atomic<StreamState*> latest_ = nullptr;
  std::atomic<int64_t> alone_since_ns_ = 0;
  std::atomic<bool> has_long_been_alone_ = false;
  std::atomic<StreamState*> newly_listed_ = nullptr;
  // The drain thread's own.
  alignas(64) std::vector<StreamState*> listed_;
  int32_t blocked_in_pass_ = 0;
  int32_t by_stop_events_in_pass_ = 0;
};

}  // namespace gtime
