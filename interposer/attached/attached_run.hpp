#pragma once

#include <optional>

#include "config/settings.hpp"
#include "record/schema/activity_meter.hpp"
#include "results/result_buffer.hpp"

namespace gtime {

// Picks one recording's part out of all that the process measures, and keeps it until it is sent.
class AttachedRun {
 public:
  // `known` are all the definitions so far, and `before` is the process's status now.
  AttachedRun(uint32_t number, const Settings& settings, ProcessInfo process, Definitions known,
              const ProcessStatus& before);

  void add(const Definitions& added, const ResultBuffer::Batch& batch);
  void warn(std::string warning) { warnings_.push_back(std::move(warning)); }
  // Later calls of the host are none of its own.
  void end_calls(int64_t now_ns) { until_ns_ = now_ns; }
  // Its launches that have neither a reading nor a reason for having none.
  uint64_t unsettled() const { return launches_ - std::min(launches_, settled_); }

  bool has_news() const { return process_ || !totals_.empty() || !calls_.empty(); }
  // All that is new, with the recording's part of the process's status. It is kept until
  // note_sent().
  std::string message(const ProcessStatus& now) const;
  void note_sent();
  // For when it cannot be sent. The totals stay.
  void drop_single_launches();

 private:
  const uint32_t number_;
  const int64_t min_kernel_ns_;
  const int64_t from_ns_;
  const int64_t from_unix_ns_;
  const Overhead overhead_before_;
  int64_t until_ns_ = INT64_MAX;
  uint64_t launches_ = 0;
  uint64_t settled_ = 0;
  uint64_t timeline_dropped_ = 0;
  ActivityMeter activity_;
  std::vector<std::string> warnings_;

  std::optional<ProcessInfo> process_;
  Definitions definitions_;
  TotalsByRow totals_;
  CallTotals call_totals_;
  std::vector<TimelineEntry> timeline_;
  std::vector<HostCall> calls_;
};

}  // namespace gtime
