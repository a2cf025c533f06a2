#include "markers/marker_choice.hpp"

namespace gtime {
namespace {

// A kernel that ends sooner has done so before the host can launch the next.
constexpr int64_t kOverlapsAfterNs = 20'000;
// A second event costs a longer kernel little, and keeps the clock mapping out of its reading.
constexpr int64_t kOneEventBelowNs = 15'000;
// The clock mapping errs by under 1% of a longer graph.
constexpr int64_t kOneEventForGraphFromNs = 100'000;
// A pair costs a longer kernel under 0.4%, and never needs polling.
constexpr int64_t kChainedBelowNs = 1'000'000;
// The host's bias is under 2% of a longer kernel.
constexpr int64_t kGatedBelowNs = 100'000;
constexpr int64_t kGatedAfterPauseBelowNs = 400'000;

// On a busy stream, one deferred marker serves as a stop and as the next start. None is placed
// while a capture is open.
bool is_chained(const LaunchSituation& launch) {
  return launch.is_kernel && launch.is_alone && !launch.is_sampled && !launch.may_miss_commands &&
         !launch.is_beside_capture && launch.backlog_ns >= kDeepBacklogNs &&
         launch.typical_ns < kChainedBelowNs;
}

Marker choose_start(const LaunchSituation& launch, bool may_overlap, bool keeps_overlap) {
  // An event would make it wait for the end of the kernel before it. A queue takes only so many
  // programmatic launches before it blocks, and stamps count among them.
  if (launch.is_programmatic &&
      (may_overlap || launch.follows_deferred || !launch.has_private_queue))
    return launch.has_stamps && launch.has_private_queue ? Marker::stamp : Marker::polled;
  if (launch.follows_gated && launch.is_kernel && launch.has_stamps) return Marker::stamp;
  if (launch.takes_copy_engine && !launch.has_private_queue) return Marker::polled;
  if (launch.is_beside_blocked_queue && !launch.follows_deferred) return Marker::polled;
  const bool can_reuse_stop = launch.follows_stop_event && launch.is_alone &&
                              launch.has_private_queue && !launch.follows_deferred &&
                              !launch.follows_copy && !launch.may_miss_commands;
  if (launch.is_graph && can_reuse_stop && launch.typical_ns >= kOneEventForGraphFromNs)
    return Marker::previous;
  // A kernel of ours needs room on the card, so it goes only ahead of one that needs that too.
  if (!launch.is_kernel || !launch.has_stamps) return Marker::event;
  if (is_chained(launch)) return Marker::stamp;
  if (launch.is_alone && launch.has_private_queue && !keeps_overlap &&
      launch.typical_ns < (launch.follows_pause ? kGatedAfterPauseBelowNs : kGatedBelowNs)) {
    if (launch.wants_gate) return Marker::gate;
    // Where the host is the bottleneck, one event a launch will do: the gated ones correct it.
    if (can_reuse_stop && launch.typical_ns != 0 && launch.typical_ns < kOneEventBelowNs)
      return Marker::previous;
  }
  return Marker::event;
}

// They block the queue as an ordinary kernel does.
bool has_spacer_kernels(const LaunchSituation& launch) {
  return launch.wants_spacer_kernels && launch.has_stamps && is_chained(launch) &&
         !launch.is_programmatic && launch.typical_ns != 0 && launch.typical_ns < kSpacersBelowNs;
}

MarkerChoice choose_pair(const LaunchSituation& launch) {
  // These take no place in the queue.
  if (launch.lacks_queue_room)
    return {Marker::polled, launch.takes_copy_engine ? Marker::polled : Marker::deferred};
  const bool is_new = launch.typical_ns == 0;
  const bool may_overlap = is_new || launch.typical_ns + launch.backlog_ns >= kOverlapsAfterNs;
  const bool keeps_overlap =
      may_overlap && (launch.precedes_programmatic || (launch.is_programmatic && is_new));
  const Marker start = choose_start(launch, may_overlap, keeps_overlap);
  const bool leaves_copy_queue =
      start == Marker::event && launch.follows_copy && launch.is_kernel && launch.has_stamps;
  if (start == Marker::stamp && has_spacer_kernels(launch))
    return {.start = start, .stop = Marker::deferred, .has_spacer_kernels = true};
  if (!launch.has_private_queue)
    return {start, launch.takes_copy_engine ? Marker::polled : Marker::deferred, leaves_copy_queue};
  // The gate then stays closed for the stamp ahead of the next kernel, which is steadier than an
  // event.
  if (start == Marker::gate && launch.precedes_kernel_soon) return {start, Marker::deferred};
  return {start, keeps_overlap || is_chained(launch) ? Marker::deferred : Marker::event,
          leaves_copy_queue};
}

}  // namespace

MarkerChoice choose_markers(const LaunchSituation& launch) {
  MarkerChoice choice = choose_pair(launch);
  // An unseen command could come between the launch and its deferred stop.
  if (launch.may_miss_commands && choice.stop == Marker::deferred) choice.stop = Marker::polled;
  return choice;
}

}  // namespace gtime
