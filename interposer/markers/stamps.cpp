#include "markers/stamps.hpp"

#include <algorithm>

#include "os/host.hpp"
#include "vendor/generation.hpp"

namespace gtime {
namespace {

// A GPU's clocks change with its load. A run takes about 50 µs.
constexpr int64_t kCalibrationIntervalNs = 200'000'000;
constexpr int64_t kFirstIntervalNs = 2'000'000;
constexpr uint32_t kRunsAtOnce = 3;  // at first; enough to tell a coarse timer
constexpr uint32_t kFirstRuns = 8;
// After this many tries in a row whose gates all gave up, it is the host and not chance.
constexpr uint32_t kLateTries = 3;

}  // namespace

Stamps::Stamps(Vendor& vendor, ContextHandle context, const ContextInfo& info, uint32_t launches)
    : vendor_(vendor), info_(info), launches_(launches) {
  if (!info.allows_stamps) return;
  state_ = State::not_loaded;
  const size_t pairs = launches + 2 * kRuns * kTurns;
  const auto module = vendor.load_stamp_kernels(context, SlotPairs::slots_for(pairs));
  const auto has_events = [&](Run& run) {
    return vendor.create_events(context, run.events, EventKind::timed) == run.events.size();
  };
  if (!module || !std::ranges::all_of(runs_, has_events)) return;
  module_ = module;
  slots_ = {module->slots, pairs};
  has_placeholder_ = module->placeholder != nullptr;
  state_ = State::uncalibrated;
  next_calibration_ns_ = 0;
}

std::string Stamps::why_off() const {
  switch (state_.load()) {
    case State::not_allowed:
      return info_.no_stamps;
    case State::not_loaded:
      return "the driver did not load them";
    case State::refused:
      return "the driver refused to launch them";
    case State::coarse_timer:
      return "this GPU's timer is too coarse";
    default:
      if (good_runs_ > 0 || was_read_in_graph_) return "";
      if (late_tries_ == 0) return "no kernel had the GPU to itself, which calibrating them needs";
      return late_tries_ >= kLateTries ? "this host launches too slowly" : "";
  }
}

void Stamps::turn_off(State cause) {
  state_ = cause;
  next_calibration_ns_ = INT64_MAX;
}

void Stamps::note_stale() {
  State usable = State::usable;
  if (state_.compare_exchange_strong(usable, State::uncalibrated)) next_calibration_ns_ = 0;
}

bool Stamps::launch(StampKernel kernel, StampSlot* slot, StreamHandle stream) {
  if (slot != nullptr) {
    slot->time_ns.store(0, std::memory_order_relaxed);
    slot->is_open.store(0, std::memory_order_release);
  }
  bool launched = false;
  // In a capture that another thread begins just now, it would stay in the program's graph.
  const bool tried = Generation::run_if_no_capture(
      [&] { launched = vendor_.launch_stamp_kernel(*module_, kernel, slot, stream); });
  if (tried && !launched) turn_off(State::refused);
  return launched;
}

bool Stamps::queue(Run& run, StreamHandle stream) {
  const size_t first =
      launches_ + 2 * (static_cast<size_t>(&run - runs_.data()) * kTurns + run.turn++ % kTurns);
  run.slots = {slots_[first], slots_[first + 1]};
  StampSlot* gate = run.slots[0];
  const auto empty = [&] { return launch(StampKernel::empty, nullptr, stream); };
  const auto stamp = [&](StampSlot* slot) { return launch(StampKernel::stamp, slot, stream); };
  const auto event = [&](size_t index) { return vendor_.record(run.events[index], stream); };
  const int64_t began_ns = monotonic_now_ns();
  // The first empty kernel only warms the caches.
  const bool queued = launch(StampKernel::gate, gate, stream) && empty() && stamp(gate + 1) &&
                      empty() && stamp(run.slots[1]) && stamp(run.slots[1] + 1) && empty() &&
                      event(0) && empty() && event(1);
  gate->is_open.store(1, std::memory_order_release);
  run.host_ns = monotonic_now_ns() - began_ns;
  run.was_in_time = run.host_ns < kGateLimitNs;
  return queued;
}

int32_t Stamps::calibrate(StreamHandle stream, int64_t now_ns, bool is_in_deep_queue) {
  int64_t due_ns = next_calibration_ns_;
  const bool is_urgent = good_runs_ < kFirstRuns && late_tries_ < kLateTries;
  const int64_t interval_ns = is_urgent ? kFirstIntervalNs : kCalibrationIntervalNs;
  if (now_ns < due_ns || !Generation::if_no_capture() ||
      !next_calibration_ns_.compare_exchange_strong(due_ns, now_ns + interval_ns)) {
    return 0;
  }
  ++late_tries_;
  int32_t places = 0;
  // The first finds the driver's code cold, and its gate often gives up.
  for (Run& run : runs_) {
    if (run.is_taken.exchange(true)) continue;
    places += kRunPlaces;
    if (!queue(run, stream)) {
      run.is_taken = false;
      break;
    }
    const bool was_in_time = run.was_in_time;
    run.is_in_deep_queue = is_in_deep_queue;
    run.is_queued = true;
    if (was_in_time) {
      late_tries_ = 0;
      State uncalibrated = State::uncalibrated;
      state_.compare_exchange_strong(uncalibrated, State::usable);
      if (++good_runs_ >= kRunsAtOnce) break;
    }
    if (places + 2 * kRunPlaces > info_.spare_queue_places) break;
  }
  return places;
}

bool Stamps::has_pending_calibration() const {
  return std::ranges::any_of(runs_, [](const Run& run) { return run.is_queued.load(); });
}

int64_t Stamps::read_calibrations(
    const std::function<std::optional<int64_t>(EventHandle&)>& event_ns,
    const std::function<void(const CalibrationReading&)>& add) {
  int64_t host_ns = 0;
  for (Run& run : runs_) {
    if (!run.is_queued) continue;
    const Progress progress = vendor_.query(run.events.back());
    if (progress == Progress::pending) continue;
    if (progress == Progress::finished && run.was_in_time) {
      const auto first = event_ns(run.events[0]);
      const auto second = event_ns(run.events[1]);
      if (first && second) {
        add({.first_stamp_ns = run.slots[0][1].time_ns,
             .second_stamp_ns = run.slots[1][0].time_ns,
             .third_stamp_ns = run.slots[1][1].time_ns,
             .first_event_ns = *first,
             .second_event_ns = *second,
             .is_in_deep_queue = run.is_in_deep_queue});
      }
    }
    host_ns += std::min(run.host_ns, kGateLimitNs);
    run.is_queued = false;
    run.is_taken = false;
  }
  return host_ns;
}

}  // namespace gtime
