#pragma once

#include <chrono>

#include "record/folder/timeline_writer.hpp"
#include "record/folder/totals_writer.hpp"
#include "recorder/open_run.hpp"

namespace gtime::attach {

// Writes what one process sends to its files in the run. One that has neither a launch nor a
// warning gets none.
class ProcessFiles {
 public:
  ProcessFiles(const OpenRun& run, const Settings& settings, pid_t pid);

  // Throws NewerFormat.
  void add(std::string_view message);
  // Ends the files of a process that lives on, and has not answered.
  void give_up();
  // At the flush interval, and at the end. After a failure, the next call includes the totals.
  // Throws std::system_error.
  void write_if_due(bool is_last);

  bool has_launched() const { return has_launched_; }
  const ProcessStatus& status() const { return unwritten_.status; }

 private:
  void take_process(ProcessInfo process);
  void take_definitions(Definitions definitions);

  const OpenRun& run_;
  const Settings& settings_;
  ProcessIdentity identity_;
  std::string stem_;
  TotalsWriter totals_;
  TimelineWriter timeline_;
  TotalsWriter::Update unwritten_;
  std::vector<TimelineEntry> entries_;
  std::vector<HostCall> calls_;
  uint64_t timeline_dropped_ = 0;  // here, beside those that the process dropped
  bool has_launched_ = false;
  bool has_news_ = false;
  std::chrono::steady_clock::time_point next_write_;
};

}  // namespace gtime::attach
