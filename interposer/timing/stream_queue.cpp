#include "timing/stream_queue.hpp"

#include <algorithm>

#include "markers/marker_choice.hpp"
#include "os/host.hpp"

namespace gtime {
namespace {

bool comes_before(const TimedLaunch& one, const TimedLaunch& other) {
  return static_cast<int32_t>(one.position - other.position) < 0;
}

}  // namespace

void StreamQueue::push(TimedLaunch& launch) {
  // Two threads' launches can arrive out of order.
  TimedLaunch** link = &oldest_;
  if (oldest_ != nullptr && !comes_before(launch, *newest_)) link = &newest_->next;
  while (*link != nullptr && !comes_before(launch, **link)) link = &(*link)->next;
  launch.next = std::exchange(*link, &launch);
  if (launch.next == nullptr) {
    newest_ = &launch;
  } else {
    unseen_pending_ns_ = 0;
  }
  if (unseen_ == nullptr || comes_before(launch, *unseen_)) unseen_ = &launch;
}

void StreamQueue::pop() {
  if (unseen_ == oldest_) unseen_ = oldest_->next;
  oldest_ = oldest_->next;
  pending_ns = 0;
}

std::optional<bool> StreamQueue::poll(Vendor& vendor) {
  bool has_progress = false;
  Progress progress = Progress::finished;
  const auto has_fired = [&](EventHandle event, Poll& poll) {
    if (poll.finished_ns != 0) return true;
    const int64_t asked_ns = monotonic_now_ns();
    progress = vendor.query(event);
    // What holds up this launch has held up those behind it.
    if (progress == Progress::pending) unseen_pending_ns_ = asked_ns;
    if (progress != Progress::finished) return false;
    poll = {std::max(poll.pending_ns, unseen_pending_ns_), monotonic_now_ns()};
    return has_progress = true;
  };
  for (; unseen_ != nullptr; unseen_ = unseen_->next) {
    TimedLaunch& launch = *unseen_;
    if (!launch.has_done_event) continue;
    // A start marker that is polled too tells how late polls see things.
    const Marker start = launch.start_marker;
    if (start == Marker::stamp && launch.start_poll.finished_ns == 0) {
      const int64_t now_ns = monotonic_now_ns();
      (launch.slots[0].time_ns != 0 ? launch.start_poll.finished_ns
                                    : launch.start_poll.pending_ns) = now_ns;
    }
    const bool has_started =
        (start != Marker::event && start != Marker::polled) ||
        has_fired(start == Marker::event ? launch.start : launch.ready, launch.start_poll);
    if (!has_started || !has_fired(launch.done, launch.stop_poll)) break;
    if (launch.next != nullptr && launch.next->start_marker == Marker::stamp)
      launch.next->start_poll.pending_ns = launch.stop_poll.pending_ns;
  }
  return progress != Progress::failed ? std::optional(has_progress) : std::nullopt;
}

bool StreamQueue::needs_polling(int64_t now_ns) const {
  if (unseen_ == nullptr) return false;
  // Launches are taken for as long as usual, which errs, and more so for a long one.
  constexpr int64_t kLookAheadNs = 2 * kDeepBacklogNs;
  const int64_t began_ns = std::max(read_ns, oldest_->timestamps.after_call);
  const int64_t oldest_left_ns =
      std::max<int64_t>(0, oldest_->row_state->typical_ns * 3 / 4 - (now_ns - began_ns));
  for (const TimedLaunch* launch = unseen_; launch != nullptr; launch = launch->next) {
    const int64_t own_ns = launch != oldest_ ? launch->row_state->typical_ns.load() : 0;
    const int64_t ends_in_ns = oldest_left_ns + launch->queued_ns - oldest_->queued_ns - own_ns / 4;
    if (ends_in_ns > kLookAheadNs) break;
    const Marker stop = launch->stop_marker.load(kRelaxed);
    const bool awaits_stamp = stop == Marker::deferred && launch->start_marker == Marker::gate;
    if ((stop == Marker::deferred && !awaits_stamp) || stop == Marker::polled) return true;
  }
  return false;
}

}  // namespace gtime
