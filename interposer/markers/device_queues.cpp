#include "markers/device_queues.hpp"

#include "os/host.hpp"
#include "vendor/created_streams.hpp"

namespace gtime {
namespace {

constexpr int64_t kLongAloneNs = 100'000'000;

using Use = StreamState::Use;

}  // namespace

bool DeviceQueues::is_private(const RowState& row) const {
  if (!queues_) return true;
  const int64_t queues = *queues_;
  // The driver gives each busy stream a queue of its own while it has one. Half stay in reserve.
  const int32_t busy = std::max(1, busy_.load(kRelaxed));
  if (busy > queues / 2) return false;
  // An event cannot be taken back, so the program must also be unlikely to need them all later.
  const bool has_few_streams =
      CreatedStreams::alive() < queues &&
      (busy == 1 || CreatedStreams::total() == created_before_busy_.load(kRelaxed));
  const bool uses_few_streams = used_.load(kRelaxed) <= queues && row.has_finished.load(kRelaxed);
  return has_few_streams || uses_few_streams || (busy == 1 && has_long_been_alone_.load(kRelaxed));
}

void DeviceQueues::mark_busy(StreamState& stream) {
  if (stream.use.exchange(Use::busy) != Use::idle) return;
  const bool is_alone = ++busy_ == 1;
  if (is_alone) created_before_busy_.store(CreatedStreams::total(), kRelaxed);
  if (!is_alone || latest_.load(kRelaxed) != &stream) {
    latest_ = &stream;
    alone_since_ns_ = monotonic_now_ns();
    has_long_been_alone_ = false;
    while (monotonic_now_ns() < gated_until_ns_.load(kRelaxed)) {
    }
  }
  if (stream.is_listed || stream.is_listed.exchange(true)) return;
  stream.next_listed = newly_listed_;
  while (!newly_listed_.compare_exchange_weak(stream.next_listed, &stream)) {
  }
}

void DeviceQueues::note_gate(int64_t closed_ns) {
  constexpr int64_t kKernelStartNs = 15'000;
  gated_until_ns_.store(monotonic_now_ns() + closed_ns + kKernelStartNs, kRelaxed);
}

void DeviceQueues::note_idle(StreamState& stream) {
  stream.backlog.clear();
  if (stream.use.exchange(Use::idle) != Use::idle) --busy_;
}

void DeviceQueues::age_streams(int64_t now_ns) {
  for (StreamState* stream = newly_listed_.exchange(nullptr); stream != nullptr;
       stream = stream->next_listed) {
    listed_.push_back(stream);
  }
  std::erase_if(listed_, [&](StreamState* stream) {
    Use use = Use::busy;
    if (stream->use.compare_exchange_strong(use, Use::fading)) return false;
    if (use == Use::fading && stream->use.compare_exchange_strong(use, Use::idle)) --busy_;
    stream->is_listed = false;
    // A launch may have come in between, and found it still listed.
    return stream->use == Use::idle || stream->is_listed.exchange(true);
  });
  if (busy_ > 1) alone_since_ns_ = now_ns;
  const StreamState* latest = latest_;
  has_long_been_alone_ = now_ns - alone_since_ns_ > kLongAloneNs;
  if (latest != latest_) has_long_been_alone_ = false;
}

}  // namespace gtime
