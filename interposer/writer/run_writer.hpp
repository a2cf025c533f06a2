#pragma once

#include <atomic>
#include <functional>
#include <optional>

#include "base/polling_thread.hpp"
#include "drain/thread_buffer.hpp"
#include "hang/hang_detector.hpp"
#include "record/folder/timeline_writer.hpp"
#include "record/folder/totals_writer.hpp"
#include "results/result_buffer.hpp"
#include "results/warning_log.hpp"
#include "startup/startup.hpp"
#include "writer/activity_meter.hpp"
#include "writer/pause_watcher.hpp"

namespace gtime {

// The write thread: it collects the launch counts and the times, and writes this process's files in
// the run folder. It never calls the driver, so a stuck GPU cannot stop it.
class RunWriter {
 public:
  static constexpr const char* kThreadName = "gtime-write";
  static constexpr std::chrono::milliseconds kCollectInterval{100};

  struct Callbacks {
    std::function<Definitions()> take_new_definitions;
    std::function<void()> on_no_folder;  // nothing can be recorded
    std::function<void()> on_orphaned;   // only the shim's threads are left in the process
    std::function<std::optional<uint64_t>()> current_drain_pass;
  };

  RunWriter(const Startup& startup, ThreadBuffers& buffers, ResultBuffer& results,
            WarningLog& warnings, const LaunchHistories& histories);

  // Waits briefly for the first write, so that the run knows of a process that dies at once.
  void start(Callbacks callbacks);
  // Writes everything, marked as final, and waits for that. Safe in a signal handler.
  void finish(Deadline deadline);
  void resume() { finished_ = false; }
  void wake() { thread_.wake(); }
  // Writes everything, with what is in flight, and waits for that. Safe in a signal handler.
  void note_abort(Deadline deadline);

 private:
  PollingThread::Sleep pass();
  void open_run();
  void collect();
  // Returns the incidents that have begun or ended.
  std::vector<Incident> check_streams();
  void write_timeline();
  void write_totals(bool finished, bool heartbeat_due);
  template <class Write>
  void attempt(const Write& write);

  const Startup& startup_;
  ThreadBuffers& buffers_;
  ResultBuffer& results_;
  WarningLog& warnings_;
  Callbacks callbacks_;
  PollingThread thread_;
  std::atomic<bool> finished_ = false;
  std::atomic<bool> aborting_ = false;

  ActivityMeter activity_;
  HangDetector hang_detector_;
  std::vector<Fault> faults_;
  ProcessInfo info_;
  TotalsWriter::Update unwritten_;  // its status is kept up to date
  std::vector<TimelineEntry> unwritten_entries_;
  std::optional<PauseWatcher> pauses_;
  std::optional<TotalsWriter> totals_;
  std::optional<TimelineWriter> timeline_;
  Deadline next_heartbeat_;
  Deadline next_flush_;
  Deadline next_thread_check_;
  std::chrono::milliseconds sleep_{1};  // grows to the interval, for processes that die young
  bool has_written_info_ = false;
  bool libraries_stale_ = true;
  bool write_failed_ = false;
};

}  // namespace gtime
