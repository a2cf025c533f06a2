#pragma once

#include "hang/idle_stream_probe.hpp"
#include "hang/progress_events.hpp"
#include "results/result_buffer.hpp"

namespace gtime {

// Finds out on the drain thread how far each stream has got, and whether the GPU has had a fault.
// It writes the first into the launch histories, where HangDetector reads it.
class ProgressTracker {
 public:
  ProgressTracker(LaunchHistories& histories, IdleStreamProbe& idle_probe, ResultBuffer& results,
                  std::optional<int64_t> hang_after_ns);

  void set_hang_after(std::optional<int64_t> hang_after_ns);

  // `has_launches` since the last pass.
  void begin_pass(bool has_launches);
  // Returns whether the context has just been found to have had a fault.
  bool update(Context& context, const PollResult& polled);

 private:
  void apply_progress(Context& context, const PollResult& polled);
  bool find_fault(Context& context, const PollResult& polled);
  void stop_tracking(Context& context);

  LaunchHistories& histories_;
  IdleStreamProbe& idle_probe_;
  ResultBuffer& results_;
  ProgressEvents progress_events_;
  std::optional<int64_t> check_interval_ns_;  // between the extra queries of --hang-after
  int64_t next_check_ns_ = 0;
  bool is_check_due_ = false;
  bool is_quiet_ = false;
};

}  // namespace gtime
