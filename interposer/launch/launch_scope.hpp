#pragma once

// The slow part of the launch path, for a launch that is new to its thread, may be timed, or counts
// against --skip or --max-timed.

#include <optional>

#include "launch/launch_markers.hpp"
#include "vendor/launch.hpp"

namespace gtime {

// Asks the driver about a launch. Null if it is not to be counted; otherwise the thread has a
// ThreadState, whose cache holds the result.
CachedLaunch* look_up_launch(Vendor& vendor, const Launch& launch);

inline StreamLock::Mode lock_mode_of(const Launch& launch, bool places_marker) {
  if (launch.may_wait) return StreamLock::Mode::observe;
  return places_marker ? StreamLock::Mode::exclusive : StreamLock::Mode::shared;
}

// What the fast path has already found out about a launch.
struct CacheLookup {
  CachedLaunch* cached = nullptr;
  uint64_t generation = 0;
  uint32_t drawn_one_in = 0;  // not 0 if the sampler has drawn it
  int64_t entered = 0;        // in ticks; 0 if it has not been read
  uintptr_t frame = 0;        // of the hook
};

// Places the markers round one launch or asks for the runtime's timestamps, and counts it.
// Construct it just before the real call, and call finish() just after. Both keep errno. It has no
// destructor, so that a thread cancelled in the driver unwinds through no code of the shim.
class LaunchScope {
 public:
  LaunchScope(Vendor& vendor, const Launch& launch, const CacheLookup& known) noexcept;
  void finish(bool launched) noexcept;

 private:
  // Both return whether the launch is to be counted.
  bool look_up();
  bool prepare(const CacheLookup& known);
  void decide(uint32_t drawn_one_in);
  void describe(TimedLaunch& timed) const;
  bool has_markers() const { return !untimed_ && timestamps_ == nullptr; }
  void place_start();
  void place_stop(bool launched);
  void ask_for_timestamps();
  void note_correlation_id(bool launched);
  void count(bool stream_was_ours);
  void note_capture();
  void refund();
  // For what turned out to be no launch.
  void undo();

  Vendor& vendor_;
  const Launch& launch_;
  const uint64_t generation_;
  ThreadState* thread_ = ThreadState::current;
  CachedLaunch* cached_;  // null if the launch is not even counted
  const int64_t entered_;
  const uintptr_t frame_;
  const bool was_cached_;
  TimedLaunch* timed_ = nullptr;  // set while its start marker stands
  std::optional<LaunchMarkers> markers_;
  Timestamps* timestamps_ = nullptr;  // in place of those
  std::optional<Reason> untimed_;
  bool exiting_ = false;
  bool counted_for_limit_ = false;
  Sampler::Choice choice_{.weight = 1};
  StreamLock::Ticket ticket_;
  uint64_t position_ = 0;
};

}  // namespace gtime
