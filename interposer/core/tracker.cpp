#include "core/tracker.hpp"

#include <algorithm>
#include <utility>

#include "os/host.hpp"

namespace gtime {
namespace {

constexpr int64_t kLooksPerHang = 4;
constexpr int64_t kLongestLookIntervalNs = 1'000'000'000;

}  // namespace

Tracker::Tracker(Trails& trails, StreamScout& scout, Ledger& ledger,
                 std::optional<int64_t> hang_after_ns)
    : trails_(trails), scout_(scout), ledger_(ledger) {
  if (hang_after_ns)
    look_interval_ns_ = std::min(*hang_after_ns / kLooksPerHang, kLongestLookIntervalNs);
}

void Tracker::begin_pass(bool has_launches) {
  is_quiet_ = !has_launches;
  const int64_t now_ns = look_interval_ns_ ? monotonic_now_ns() : 0;
  is_looking_ = look_interval_ns_ && now_ns >= next_look_ns_;
  if (is_looking_) next_look_ns_ = now_ns + *look_interval_ns_;
}

bool Tracker::follow(Context& context, const Outcomes& outcomes) {
  if (context.is_written_off) return false;
  if (context.retired) {
    write_off(context);
    return false;
  }
  follow_marks(context, outcomes);
  if (is_looking_) {
    markers_.look(context, trails_);
    scout_.look(context);
  }
  return find_fault(context, outcomes);
}

void Tracker::follow_marks(Context& context, const Outcomes& outcomes) {
  for (const Outcomes::Mark& mark : outcomes.marks) {
    Trail* trail = trails_.find(mark.stream);
    if (trail == nullptr) continue;
    const uint64_t position = trail->widen(mark.position);
    if (mark.progress == Progress::finished) {
      trail->note_finished(position);
      continue;
    }
    // A graph's twins are read apart from the pairs on their stream.
    if (trail->pending != 0 && trail->pending < position) continue;
    Incident::Front front = trail->pending == position ? trail->front.load() : Incident::Front();
    if (is_looking_ && front != Incident::Front::unfinished) {
      const BesideCapture beside_capture(context.vendor);
      const bool has_started = context.vendor.query(mark.start) == Progress::finished;
      if (has_started) trail->note_finished(position - 1);
      front = has_started ? Incident::Front::unfinished : Incident::Front::waiting;
    }
    trail->note_unfinished(position, front);
  }
}

bool Tracker::find_fault(Context& context, const Outcomes& outcomes) {
  EventHandle event = outcomes.failed_event;
  // A fault in a launch that has no events shows in all the events of its context. The program
  // cannot launch after one, and asking holds up launches.
  if (event == nullptr && is_quiet_ && context.is_idle()) {
    bool is_in_doubt = false;
    trails_.for_each([&](const Trail& trail) {
      is_in_doubt =
          is_in_doubt || (trail.context == context.serial && trail.launched() > trail.finished);
    });
    if (is_in_doubt) event = context.reader.fired_event();
  }
  if (event == nullptr) return false;
  const BesideCapture beside_capture(context.vendor);
  std::string error = context.vendor.fault_at(event);
  if (error.empty()) return false;
  context.is_written_off = true;
  scout_.forget(context);
  ledger_.add_fault({context.serial, std::move(error)});
  return true;
}

// Its work has ended with it.
void Tracker::write_off(Context& context) {
  context.is_written_off = true;
  scout_.forget(context);
  trails_.for_each([&](Trail& trail) {
    if (trail.context == context.serial) trail.note_finished(trail.launched());
  });
}

}  // namespace gtime
