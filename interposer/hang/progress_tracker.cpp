#include "hang/progress_tracker.hpp"

#include <algorithm>
#include <utility>

#include "os/host.hpp"

namespace gtime {
namespace {

constexpr int64_t kChecksPerTimeout = 4;
constexpr int64_t kMaxCheckIntervalNs = 1'000'000'000;

}  // namespace

ProgressTracker::ProgressTracker(LaunchHistories& histories, IdleStreamProbe& idle_probe,
                                 ResultBuffer& results, std::optional<int64_t> hang_after_ns)
    : histories_(histories), idle_probe_(idle_probe), results_(results) {
  set_hang_after(hang_after_ns);
}

void ProgressTracker::set_hang_after(std::optional<int64_t> hang_after_ns) {
  check_interval_ns_.reset();
  if (hang_after_ns)
    check_interval_ns_ = std::min(*hang_after_ns / kChecksPerTimeout, kMaxCheckIntervalNs);
}

void ProgressTracker::begin_pass(bool has_launches) {
  is_quiet_ = !has_launches;
  const int64_t now_ns = check_interval_ns_ ? monotonic_now_ns() : 0;
  is_check_due_ = check_interval_ns_ && now_ns >= next_check_ns_;
  if (is_check_due_) next_check_ns_ = now_ns + *check_interval_ns_;
}

bool ProgressTracker::update(Context& context, const PollResult& polled) {
  if (context.is_untracked) return false;
  if (context.retired) {
    stop_tracking(context);
    return false;
  }
  apply_progress(context, polled);
  if (is_check_due_) {
    progress_events_.check(context, histories_);
    idle_probe_.check(context);
  }
  return find_fault(context, polled);
}

void ProgressTracker::apply_progress(Context& context, const PollResult& polled) {
  for (const PollResult::StreamProgress& entry : polled.progress) {
    LaunchHistory* history = histories_.find(entry.stream);
    if (history == nullptr) continue;
    const uint64_t position = history->widen(entry.position);
    if (entry.progress == Progress::finished) {
      history->note_finished(position);
      continue;
    }
    // Instrumented graphs are read apart from the pairs on their stream.
    if (history->pending != 0 && history->pending < position) continue;
    Incident::FirstPending first_pending =
        history->pending == position ? history->first_pending.load() : Incident::FirstPending();
    if (is_check_due_ && first_pending != Incident::FirstPending::unfinished) {
      const RelaxedCaptureMode relaxed(context.vendor);
      const bool has_started = entry.start != nullptr
                                   ? context.vendor.query(entry.start) == Progress::finished
                                   : entry.has_started;
      if (has_started) history->note_finished(position - 1);
      first_pending =
          has_started ? Incident::FirstPending::unfinished : Incident::FirstPending::waiting;
    }
    history->note_unfinished(position, first_pending);
  }
}

bool ProgressTracker::find_fault(Context& context, const PollResult& polled) {
  EventHandle event = polled.failed_event;
  // A fault in a launch that has no events shows in all the events of its context. The program
  // cannot launch after one, and asking holds up launches.
  if (event == nullptr && is_quiet_ && context.is_idle()) {
    bool has_unfinished = false;
    histories_.for_each([&](const LaunchHistory& history) {
      has_unfinished = has_unfinished ||
                       (history.context == context.serial && history.launched() > history.finished);
    });
    if (has_unfinished) event = context.reader.fired_event();
  }
  if (event == nullptr) return false;
  const RelaxedCaptureMode relaxed(context.vendor);
  std::string error = context.vendor.fault_at(event);
  if (error.empty()) return false;
  context.is_untracked = true;
  idle_probe_.forget(context);
  results_.add_fault({context.serial, std::move(error)});
  return true;
}

// A context's work has ended with it.
void ProgressTracker::stop_tracking(Context& context) {
  context.is_untracked = true;
  idle_probe_.forget(context);
  histories_.for_each([&](LaunchHistory& history) {
    if (history.context == context.serial) history.note_finished(history.launched());
  });
}

}  // namespace gtime
