#include "markers/device_queues.hpp"

#include "os/host.hpp"
#include "vendor/created_streams.hpp"
#include "vendor/late_start.hpp"

namespace gtime {
namespace {

// More than a warm-up.
constexpr uint64_t kEstablishedLaunches = 256;
constexpr int64_t kLongWithFewNs = 2'000'000'000;
constexpr int64_t kLongAloneNs = 100'000'000;
// The driver hands out a blocked queue once about 30 streams have kernels that all still run, if
// those came 6 µs apart or behind timed events.
constexpr int64_t kStillRunningNs = 200'000;
constexpr int64_t kCatchUpNs = 40'000;

using Use = StreamState::Use;

}  // namespace

DeviceQueues::DeviceQueues(std::optional<uint32_t> queues) : queues_(queues) {
  // Nothing is known of the time before.
  if (began_late) note_many_busy(monotonic_now_ns());
}

bool DeviceQueues::is_private(const RowState& row, uint64_t launches,
                              bool expects_more_streams) const {
  if (!queues_) return true;
  if (!has_spare_queues()) return false;
  const int32_t busy = std::max(1, busy_.load(kRelaxed));
  // An event cannot be taken back, so the program must also be unlikely to need them all later.
  const bool has_few_streams =
      !began_late && CreatedStreams::alive() < *queues_ &&
      (busy == 1 || CreatedStreams::total() == created_before_busy_.load(kRelaxed));
  if (has_few_streams && !expects_more_streams) return true;
  return launches >= kEstablishedLaunches &&
         ((row.has_finished.load(kRelaxed) && has_long_had_few_.load(kRelaxed)) ||
          (busy == 1 && has_long_been_alone_.load(kRelaxed)));
}

void DeviceQueues::note_many_busy(int64_t now_ns) {
  many_busy_ns_ = now_ns;
  has_long_had_few_ = false;
}

void DeviceQueues::mark_busy(StreamState& stream) {
  if (stream.use.exchange(Use::busy) != Use::idle) return;
  const bool is_alone = ++busy_ == 1;
  if (!has_spare_queues()) note_many_busy(monotonic_now_ns());
  if (is_alone) created_before_busy_.store(CreatedStreams::total(), kRelaxed);
  if (!is_alone || latest_.load(kRelaxed) != &stream) {
    latest_ = &stream;
    alone_since_ns_ = monotonic_now_ns();
    has_long_been_alone_ = false;
  }
  if (stream.is_listed || stream.is_listed.exchange(true)) return;
  stream.next_listed = newly_listed_;
  while (!newly_listed_.compare_exchange_weak(stream.next_listed, &stream)) {
  }
}

bool DeviceQueues::may_hand_out_blocked_queue(const RowState& row) const {
  if (!is_oversubscribed() || ending_in_stop_event_.load(kRelaxed) <= 0) return false;
  const int64_t typical_ns = row.typical_ns.load(kRelaxed);
  return typical_ns == 0 || typical_ns > kStillRunningNs;
}

bool DeviceQueues::may_lack_free_queue() const {
  const int32_t blocked = ending_in_stop_event_.load(kRelaxed) + may_block_.load(kRelaxed);
  return queues_ && has_stop_events() && !has_given_up_.load(kRelaxed) &&
         std::cmp_greater_equal(std::min(busy_.load(kRelaxed), blocked), *queues_);
}

void DeviceQueues::mark_kernels(StreamState& stream, const RowState& row) {
  if (stream.has_kernels.exchange(true) || ++with_kernels_ == 1) return;
  const int64_t caught_up_ns =
      may_hand_out_blocked_queue(row) ? monotonic_now_ns() + kCatchUpNs : 0;
  while (monotonic_now_ns() < std::max(caught_up_ns, gated_until_ns_.load(kRelaxed))) {
  }
}

void DeviceQueues::drop_from_busy_counts(StreamState& stream) {
  --busy_;
  if (stream.has_kernels.exchange(false)) --with_kernels_;
  if (stream.may_block.exchange(false)) --may_block_;
  set_ends_in_stop_event(stream, false);
}

void DeviceQueues::note_gate(int64_t closed_ns) {
  constexpr int64_t kKernelStartNs = 15'000;
  gated_until_ns_.store(monotonic_now_ns() + closed_ns + kKernelStartNs, kRelaxed);
}

void DeviceQueues::note_idle(StreamState& stream) {
  stream.backlog.clear();
  if (stream.use.exchange(Use::idle) != Use::idle) drop_from_busy_counts(stream);
}

void DeviceQueues::age_streams(int64_t now_ns) {
  for (StreamState* stream = newly_listed_.exchange(nullptr); stream != nullptr;
       stream = stream->next_listed) {
    listed_.push_back(stream);
  }
  std::erase_if(listed_, [&](StreamState* stream) {
    // A launch call that is held up has yet to hand over its work.
    if (stream->lock.is_held()) return false;
    Use use = Use::busy;
    if (stream->use.compare_exchange_strong(use, Use::fading)) return false;
    if (use == Use::fading && stream->use.compare_exchange_strong(use, Use::idle))
      drop_from_busy_counts(*stream);
    stream->is_listed = false;
    // A launch may have come in between, and found it still listed.
    return stream->use == Use::idle || stream->is_listed.exchange(true);
  });
  blocked_in_pass_ = by_stop_events_in_pass_ = 0;
  if (has_given_up_ && !has_stop_events()) has_given_up_ = false;
  if (!has_spare_queues()) note_many_busy(now_ns);
  if (!has_long_had_few_ && now_ns - many_busy_ns_ > kLongWithFewNs) has_long_had_few_ = true;
  if (busy_ > 1) alone_since_ns_ = now_ns;
  const StreamState* latest = latest_;
  has_long_been_alone_ = now_ns - alone_since_ns_ > kLongAloneNs;
  if (latest != latest_) has_long_been_alone_ = false;
}

}  // namespace gtime
