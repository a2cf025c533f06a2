#pragma once

#include <optional>

#include "base/file_thread.hpp"
#include "record/folder/timeline_writer.hpp"
#include "record/folder/totals_writer.hpp"
#include "results/journal.hpp"
#include "startup/startup.hpp"
#include "writer/pause_watcher.hpp"

namespace gtime {

// This process's files in the run, which only the file thread opens. For one caller at a time.
class RunFiles {
 public:
  // Opens the journal, and does not touch the run's folder.
  RunFiles(const Startup& startup, Journal& journal, FileThread& thread);

  const ProcessInfo& process() const { return process_; }
  // All that were in a write.
  Definitions definitions() const { return totals_ ? totals_->definitions() : Definitions(); }

  // These throw std::system_error, and may be tried again.
  // Creates or joins the run, unless it has. Any other std::runtime_error is for good.
  void open();
  // If it throws, the next write includes the update.
  void write_totals(TotalsWriter::Update update, bool lists_libraries);
  // After the totals. Takes from the front of each what it has written.
  void write_timeline(std::span<const TimelineEntry>& entries, std::span<const HostCall>& calls);

  bool is_open() const { return totals_.has_value(); }
  // Applies `gtime pause` and `gtime resume`. Returns whether it has switched the timing.
  bool follow_pauses();
  // Says in the run why this process cannot record, or with no error that it can again.
  void set_failure(Failure failure);
  void note_no_threads(int error);

 private:
  void read_command();

  const Startup& startup_;
  Journal& journal_;
  FileThread& thread_;
  ProcessInfo process_;
  std::string stem_;
  uint32_t ranks_ = 0;  // that record
  std::filesystem::path folder_;
  std::filesystem::path failure_file_;
  std::optional<PauseWatcher> pauses_;
  std::optional<TotalsWriter> totals_;
  std::optional<TimelineWriter> timeline_;
  bool has_written_process_ = false;
};

}  // namespace gtime
