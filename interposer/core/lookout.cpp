#include "core/lookout.hpp"

#include <algorithm>
#include <utility>

namespace gtime {
namespace {

constexpr size_t kMaxIncidents = 32;
constexpr size_t kMaxStreamsInFlight = 8;
constexpr size_t kMaxQueueItems = 32;
constexpr int64_t kLongestStepNs = 1'000'000'000;

// Walks from `position` by `step` for at most `launches`, and joins the launches of one kernel.
std::vector<Incident::Launches> walk(const Trail& trail, uint64_t position, int step,
                                     uint64_t launches) {
  constexpr uint64_t kLongestWalk = 4096;
  std::vector<Incident::Launches> queue;
  for (uint64_t left = std::min(launches, kLongestWalk); left > 0; --left, position += step) {
    const uint16_t kernel = trail.kernel_at(position);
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

void describe_backlog(Incident& incident, const Trail& trail) {
  const uint64_t finished = trail.finished;
  const uint64_t launched = std::max(finished, trail.launched());
  incident.stream = trail.stream;
  incident.last_finished = trail.finished_kernel;
  incident.launches = launched - finished;
  incident.front = Incident::Front::uncertain;
  const uint64_t pending = trail.pending;
  if (pending == finished + 1 && trail.kernel_at(finished + 1) != 0) {
    // Without --hang-after, nobody has asked whether it has started.
    incident.front = std::max(trail.front.load(), Incident::Front::unfinished);
  } else if (incident.launches == 1 && incident.kind == Incident::Kind::hang) {
    incident.front = Incident::Front::unfinished;
  }
  if (incident.front != Incident::Front::uncertain) {
    incident.queue = walk(trail, finished + 1, 1, incident.launches);
    return;
  }
  // What hangs is no later than an event that has not fired.
  const bool is_bounded =
      incident.kind == Incident::Kind::hang && pending > finished && pending <= launched;
  const uint64_t last = is_bounded ? pending : launched;
  incident.behind = launched - last;
  incident.queue = walk(trail, last, -1, last - finished);
}

}  // namespace

std::vector<Incident> Lookout::watch(const Moment& now) {
  awake_ns_ += std::min(kLongestStepNs,
                        now.monotonic_ns - std::exchange(last_monotonic_ns_, now.monotonic_ns));
  if (std::exchange(drain_pass_, now.drain_pass) != now.drain_pass || !now.drain_pass)
    drain_pass_began_ns_ = awake_ns_;
  const bool drainer_is_stuck =
      hang_after_ns_ && awake_ns_ - drain_pass_began_ns_ >= *hang_after_ns_;
  std::vector<Incident> news;
  trails_.for_each([&](const Trail& trail) { judge(trail, now.unix_ns, drainer_is_stuck, news); });
  return news;
}

void Lookout::judge(const Trail& trail, int64_t now_unix_ns, bool drainer_is_stuck,
                    std::vector<Incident>& news) {
  Seen& seen = seen_[trail.stream];
  const uint64_t launched = trail.launched();
  const uint64_t finished = trail.finished;
  const uint64_t sightings = trail.sightings;
  const bool was_idle = seen.finished >= seen.launched;
  const bool has_launched = std::exchange(seen.launched, launched) != launched;
  const bool has_finished = std::exchange(seen.finished, finished) != finished;
  const bool was_sighted = std::exchange(seen.sightings, sightings) != sightings;
  if (has_launched) seen.launched_ns = awake_ns_;
  if (!hang_after_ns_ || seen.is_dead) return;

  // A stream that takes launches is alive, unless an event shows that they only pile up.
  const bool takes_launches = has_launched && trail.pending == 0 && !seen.is_hung;
  if (was_idle || has_finished || takes_launches) {
    seen.moved_ns = awake_ns_;
    if (std::exchange(seen.is_hung, false)) end_hang(trail.stream, now_unix_ns, news);
  }
  const int64_t still_ns = awake_ns_ - seen.moved_ns;
  if (finished >= launched || still_ns < *hang_after_ns_) return;
  if (seen.is_hung) {
    // More may have been queued. Where the culprit is uncertain, those would push it out.
    for (Incident& incident : incidents_) {
      const bool is_certain =
          incident.front != Incident::Front::uncertain && trail.pending == finished + 1;
      if (incident.is_open_hang() && incident.stream == trail.stream && is_certain)
        describe_backlog(incident, trail);
    }
  } else if (was_sighted || drainer_is_stuck) {
    seen.is_hung = true;
    Incident incident{.kind = Incident::Kind::hang, .since_unix_ns = now_unix_ns - still_ns};
    describe_backlog(incident, trail);
    if (!incident.queue.empty() && keep(incident)) news.push_back(incident);
  }
}

void Lookout::end_hang(uint32_t stream, int64_t now_unix_ns, std::vector<Incident>& news) {
  for (Incident& incident : incidents_) {
    if (!incident.is_open_hang() || incident.stream != stream) continue;
    incident.ended_unix_ns = now_unix_ns;
    news.push_back(incident);
  }
}

std::vector<Incident> Lookout::note_fault(const Fault& fault, int64_t now_unix_ns) {
  return note_in_flight(
      {.kind = Incident::Kind::fault, .since_unix_ns = now_unix_ns, .error = fault.error},
      fault.context);
}

std::vector<Incident> Lookout::note_abort(int64_t now_unix_ns) {
  return note_in_flight({.kind = Incident::Kind::abort, .since_unix_ns = now_unix_ns}, {});
}

std::vector<Incident> Lookout::note_in_flight(const Incident& like,
                                              std::optional<uint64_t> context) {
  std::vector<Incident> found;
  trails_.for_each([&](const Trail& trail) {
    Seen& seen = seen_[trail.stream];
    if (context.value_or(trail.context) != trail.context || seen.is_dead) return;
    seen.is_dead = context.has_value();
    if (trail.launched() != seen.launched) seen.launched_ns = awake_ns_;
    Incident incident = like;
    describe_backlog(incident, trail);
    // A program may abort for any reason, so only a launch that is known to be unfinished counts.
    if (!incident.queue.empty() && (context || trail.pending != 0)) found.push_back(incident);
  });
  // Launches that were not timed stay in doubt for ever, and those of a quiet stream least of all.
  std::ranges::stable_sort(found, std::greater(), [&](const Incident& incident) {
    return seen_[incident.stream].launched_ns;
  });
  found.resize(std::min(found.size(), kMaxStreamsInFlight));
  std::erase_if(found, [&](const Incident& incident) { return !keep(incident); });
  return found;
}

bool Lookout::keep(const Incident& incident) {
  if (incidents_.size() == kMaxIncidents) {
    const auto oldest = std::ranges::find_if_not(incidents_, &Incident::is_open_hang);
    if (oldest == incidents_.end()) return false;
    incidents_.erase(oldest);
  }
  incidents_.push_back(incident);
  return true;
}

}  // namespace gtime
