#include "core/markers.hpp"

#include <utility>

#include "core/generation.hpp"
#include "core/manners.hpp"

namespace gtime {

void place_marker(Vendor& vendor, const Launch& launch, Trail& trail) noexcept {
  // An event beside a copy can make it wait for other streams.
  if (is_transfer(launch.kind) || launch.untimeable) return;
  const Unobtrusive unobtrusive;
  if (!vendor.still_runs_now(launch.stream)) return;
  Generation::between_captures([&] {
    EventHandle marker = trail.offered_marker.exchange(nullptr);
    const uint64_t next = trail.launched() + 1;
    // After a failure no other is offered, which leaves this stream to the questions.
    if (marker != nullptr && vendor.record(marker, launch.stream)) trail.marked = next;
  });
}

void Markers::look(Context& context, const Trails& trails) {
  trails.for_each([&](Trail& trail) {
    if (trail.context != context.serial) return;
    Seen& seen = seen_[trail.stream];
    if (trail.marked != 0) read(context, trail, seen);
    const uint64_t launched = trail.launched();
    const bool has_launched = std::exchange(seen.launched, launched) != launched;
    const bool has_finished = std::exchange(seen.finished, trail.finished) != trail.finished;
    if (!has_launched || has_finished || trail.pending != 0 || seen.marker != nullptr) return;
    const std::vector<EventHandle> events = context.replays.take_events(1);
    if (!events.empty()) trail.offered_marker = seen.marker = events.front();
  });
}

void Markers::read(Context& context, Trail& trail, Seen& seen) {
  const uint64_t position = trail.marked;
  const BesideCapture beside_capture(context.vendor);
  const Progress progress = context.vendor.query(seen.marker);
  if (progress == Progress::pending) {
    if (trail.pending == 0 || trail.pending >= position)
      trail.note_unfinished(position, Incident::Front::waiting);
    return;
  }
  if (progress == Progress::finished) trail.note_finished(position - 1);
  if (trail.pending == position) trail.pending = 0;
  trail.marked = 0;
  context.replays.give_back(std::array{std::exchange(seen.marker, nullptr)});
}

}  // namespace gtime
