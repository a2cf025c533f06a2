#pragma once

// Launches gtime's stamp and gate kernels in one context, and the runs that calibrate them.

#include <array>
#include <atomic>
#include <functional>

#include "correction/reading.hpp"
#include "markers/slot_pairs.hpp"
#include "vendor/vendor.hpp"

namespace gtime {

class Stamps {
 public:
  static constexpr int32_t kRunPlaces = 10;

  // Loads the kernels if the context allows them, with two slots for each of `launches`.
  Stamps(Vendor& vendor, ContextHandle context, const ContextInfo& info, uint32_t launches);

  // The first are for the launches. Empty without stamps.
  SlotPairs slots() const { return slots_; }
  bool are_usable() const { return state_.load(std::memory_order_relaxed) == State::usable; }
  // In a graph they need no calibration run.
  bool can_be_nodes() const { return state_.load(std::memory_order_relaxed) <= State::usable; }
  const StampModule& module() const { return *module_; }
  bool has_placeholder() const { return has_placeholder_; }
  // Null after the first time.
  WorkHandle take_placeholder() {
    return has_placeholder_.exchange(false) ? module_->placeholder : nullptr;
  }
  // Why they are not used, unless they are about to be.
  std::string why_off() const;

  // For launching threads. A kernel of the program must follow on the stream.
  bool launch(StampKernel kernel, StampSlot* slot, StreamHandle stream);
  bool is_calibration_due(int64_t now_ns) const {
    return now_ns >= next_calibration_ns_.load(std::memory_order_relaxed);
  }
  // Returns how many commands it queued: kRunPlaces for each run, and one run in a small queue.
  int32_t calibrate(StreamHandle stream, int64_t now_ns, bool is_in_deep_queue);

  // For the drain thread. `event_ns` gives the time of an event that has fired, and may exchange
  // it for another. Returns the host's time that the runs took.
  int64_t read_calibrations(const std::function<std::optional<int64_t>(EventHandle&)>& event_ns,
                            const std::function<void(const CalibrationReading&)>& add);
  bool has_pending_calibration() const;
  // The events' clock has lost its precision, so stamps wait for the next calibration.
  void note_stale();
  void note_read_in_graph() { was_read_in_graph_ = true; }
  void note_coarse_timer() { turn_off(State::coarse_timer); }

 private:
  enum class State : uint8_t {
    uncalibrated,
    usable,
    not_allowed,
    not_loaded,
    refused,
    coarse_timer
  };
  static constexpr size_t kRuns = 4;
  static constexpr size_t kTurns = 32;  // in which a run has other slots
  struct Run {
    std::array<EventHandle, 2> events{};
    // The gate's and the first stamp's, and the other two stamps'.
    std::array<StampSlot*, 2> slots{};
    size_t turn = 0;
    std::atomic<bool> is_taken = false;
    std::atomic<bool> is_queued = false;
    bool was_in_time = false;
    bool is_in_deep_queue = false;
    int64_t host_ns = 0;
  };

  bool queue(Run& run, StreamHandle stream);
  void turn_off(State cause);

  Vendor& vendor_;
  const ContextInfo& info_;
  const uint32_t launches_;
  std::optional<StampModule> module_;
  SlotPairs slots_;
  std::atomic<State> state_ = State::not_allowed;
  std::atomic<int64_t> next_calibration_ns_ = INT64_MAX;
  std::array<Run, kRuns> runs_;
  std::atomic<uint32_t> good_runs_ = 0;
  std::atomic<uint32_t> late_tries_ = 0;
  std::atomic<bool> has_placeholder_ = false;
  std::atomic<bool> was_read_in_graph_ = false;
};

}  // namespace gtime
