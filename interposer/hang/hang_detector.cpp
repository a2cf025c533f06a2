#include "hang/hang_detector.hpp"

#include <algorithm>
#include <utility>

namespace gtime {
namespace {

constexpr size_t kMaxIncidents = 32;
constexpr size_t kMaxStreamsInFlight = 8;
constexpr size_t kMaxQueueItems = 32;
constexpr int64_t kLongestStepNs = 1'000'000'000;

// Walks from `position` by `step` for at most `launches`, and joins the launches of one kernel.
std::vector<Incident::Launches> walk(const LaunchHistory& history, uint64_t position, int step,
                                     uint64_t launches) {
  constexpr uint64_t kLongestWalk = 4096;
  std::vector<Incident::Launches> queue;
  for (uint64_t left = std::min(launches, kLongestWalk); left > 0; --left, position += step) {
    const uint16_t kernel = history.kernel_at(position);
    if (kernel == 0) continue;
    if (queue.empty() || queue.back().kernel != kernel) {
      if (queue.size() == kMaxQueueItems) break;
      queue.push_back({kernel});
    }
    ++queue.back().count;
  }
  if (step < 0) std::ranges::reverse(queue);
  return queue;
}

void describe_backlog(Incident& incident, const LaunchHistory& history) {
  const uint64_t finished = history.finished;
  const uint64_t launched = std::max(finished, history.launched());
  incident.stream = history.stream;
  incident.last_finished = history.finished_kernel;
  incident.launches = launched - finished;
  incident.first_pending = Incident::FirstPending::uncertain;
  const uint64_t pending = history.pending;
  if (pending == finished + 1 && history.kernel_at(finished + 1) != 0) {
    // Without --hang-after, nobody has asked whether it has started.
    incident.first_pending =
        std::max(history.first_pending.load(), Incident::FirstPending::unfinished);
  } else if (incident.launches == 1 && incident.kind == Incident::Kind::hang) {
    incident.first_pending = Incident::FirstPending::unfinished;
  }
  if (incident.first_pending != Incident::FirstPending::uncertain) {
    incident.queue = walk(history, finished + 1, 1, incident.launches);
    return;
  }
  // What hangs is no later than an event that has not fired.
  const bool is_bounded =
      incident.kind == Incident::Kind::hang && pending > finished && pending <= launched;
  const uint64_t last = is_bounded ? pending : launched;
  incident.behind = launched - last;
  incident.queue = walk(history, last, -1, last - finished);
}

}  // namespace

std::vector<Incident> HangDetector::check_streams(const Now& now) {
  running_ns_ += std::min(kLongestStepNs,
                          now.monotonic_ns - std::exchange(last_monotonic_ns_, now.monotonic_ns));
  if (std::exchange(drain_pass_, now.drain_pass) != now.drain_pass || !now.drain_pass)
    drain_pass_began_ns_ = running_ns_;
  const bool drain_is_stuck =
      hang_after_ns_ && running_ns_ - drain_pass_began_ns_ >= *hang_after_ns_;
  std::vector<Incident> changes;
  histories_.for_each([&](const LaunchHistory& history) {
    check_stream(history, now.unix_ns, drain_is_stuck, changes);
  });
  return changes;
}

void HangDetector::check_stream(const LaunchHistory& history, int64_t now_unix_ns,
                                bool drain_is_stuck, std::vector<Incident>& changes) {
  StreamState& state = states_[history.stream];
  const uint64_t launched = history.launched();
  const uint64_t finished = history.finished;
  const uint64_t times_found_pending = history.times_found_pending;
  const bool was_idle = state.finished >= state.launched;
  const bool has_launched = std::exchange(state.launched, launched) != launched;
  const bool has_finished = std::exchange(state.finished, finished) != finished;
  const bool was_found_pending =
      std::exchange(state.times_found_pending, times_found_pending) != times_found_pending;
  if (has_launched) state.launched_ns = running_ns_;
  if (!hang_after_ns_ || state.has_fault) return;

  // A stream that takes launches is alive, unless an event shows that they only pile up.
  const bool takes_launches = has_launched && history.pending == 0 && !state.is_hung;
  if (was_idle || has_finished || takes_launches) {
    state.progress_ns = running_ns_;
    if (std::exchange(state.is_hung, false)) end_hang(history.stream, now_unix_ns, changes);
  }
  const int64_t stalled_ns = running_ns_ - state.progress_ns;
  if (finished >= launched || stalled_ns < *hang_after_ns_) return;
  if (state.is_hung) {
    // More may have been queued. Where the culprit is uncertain, those would push it out.
    for (Incident& incident : incidents_) {
      const bool is_certain = incident.first_pending != Incident::FirstPending::uncertain &&
                              history.pending == finished + 1;
      if (incident.is_open_hang() && incident.stream == history.stream && is_certain)
        describe_backlog(incident, history);
    }
  } else if (was_found_pending || drain_is_stuck) {
    state.is_hung = true;
    Incident incident{.kind = Incident::Kind::hang, .since_unix_ns = now_unix_ns - stalled_ns};
    describe_backlog(incident, history);
    if (!incident.queue.empty() && keep(incident)) changes.push_back(incident);
  }
}

void HangDetector::end_hang(uint32_t stream, int64_t now_unix_ns, std::vector<Incident>& changes) {
  for (Incident& incident : incidents_) {
    if (!incident.is_open_hang() || incident.stream != stream) continue;
    incident.ended_unix_ns = now_unix_ns;
    changes.push_back(incident);
  }
}

std::vector<Incident> HangDetector::note_fault(const Fault& fault, int64_t now_unix_ns) {
  return describe_in_flight(
      {.kind = Incident::Kind::fault, .since_unix_ns = now_unix_ns, .error = fault.error},
      fault.context);
}

std::vector<Incident> HangDetector::note_abort(int64_t now_unix_ns) {
  return describe_in_flight({.kind = Incident::Kind::abort, .since_unix_ns = now_unix_ns}, {});
}

std::vector<Incident> HangDetector::describe_in_flight(const Incident& like,
                                                       std::optional<uint64_t> context) {
  std::vector<Incident> found;
  histories_.for_each([&](const LaunchHistory& history) {
    StreamState& state = states_[history.stream];
    if (context.value_or(history.context) != history.context || state.has_fault) return;
    state.has_fault = context.has_value();
    if (history.launched() != state.launched) state.launched_ns = running_ns_;
    Incident incident = like;
    describe_backlog(incident, history);
    // A program may abort for any reason, so only a launch that is known to be unfinished counts.
    if (!incident.queue.empty() && (context || history.pending != 0)) found.push_back(incident);
  });
  // Launches that were not timed stay in doubt for ever, and those of a quiet stream least of all.
  std::ranges::stable_sort(found, std::greater(), [&](const Incident& incident) {
    return states_[incident.stream].launched_ns;
  });
  found.resize(std::min(found.size(), kMaxStreamsInFlight));
  std::erase_if(found, [&](const Incident& incident) { return !keep(incident); });
  return found;
}

bool HangDetector::keep(const Incident& incident) {
  if (incidents_.size() == kMaxIncidents) {
    const auto oldest = std::ranges::find_if_not(incidents_, &Incident::is_open_hang);
    if (oldest == incidents_.end()) return false;
    incidents_.erase(oldest);
  }
  incidents_.push_back(incident);
  return true;
}

}  // namespace gtime
