#include "markers/marker_choice.hpp"

namespace gtime {
namespace {

// A kernel that ends sooner has done so before the host can launch the next.
constexpr int64_t kOverlapsAfterNs = 20'000;
// The host's bias is under 2% of a longer kernel.
constexpr int64_t kGatedBelowNs = 100'000;

Marker choose_start(const LaunchSituation& launch, bool may_overlap, bool keeps_overlap) {
  // An event would make it wait for the end of the kernel before it.
  if (launch.is_programmatic && (may_overlap || launch.follows_deferred))
    return launch.has_stamps ? Marker::stamp : Marker::polled;
  if (launch.takes_copy_engine && !launch.has_private_queue) return Marker::polled;
  // A kernel of ours needs room on the card, so it goes only ahead of one that needs that too.
  if (!launch.is_kernel || !launch.has_stamps) return Marker::event;
  if (launch.is_alone && launch.backlog_ns >= kDeepBacklogNs) return Marker::stamp;
  if (launch.is_alone && launch.has_private_queue && launch.wants_gate && !keeps_overlap &&
      launch.typical_ns < kGatedBelowNs) {
    return Marker::gate;
  }
  // An event would stay in the copy's queue, and the way back would be in the reading.
  return launch.follows_copy ? Marker::stamp : Marker::event;
}

}  // namespace

MarkerChoice choose_markers(const LaunchSituation& launch) {
  const bool is_new = launch.typical_ns == 0;
  const bool may_overlap = is_new || launch.typical_ns + launch.backlog_ns >= kOverlapsAfterNs;
  const bool keeps_overlap =
      may_overlap && (launch.precedes_programmatic || (launch.is_programmatic && is_new));
  const Marker start = choose_start(launch, may_overlap, keeps_overlap);
  if (!launch.has_private_queue)
    return {start, launch.takes_copy_engine ? Marker::polled : Marker::deferred};
  // One marker then serves as a stop and as the next start.
  const bool is_chained =
      launch.is_kernel && launch.is_alone && launch.backlog_ns >= kDeepBacklogNs;
  return {start, keeps_overlap || is_chained ? Marker::deferred : Marker::event};
}

}  // namespace gtime
