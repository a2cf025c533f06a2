#pragma once

#include <atomic>
#include <functional>
#include <optional>

#include "attached/attach_server.hpp"
#include "base/polling_thread.hpp"
#include "base/rate_limit.hpp"
#include "drain/thread_buffer.hpp"
#include "hang/hang_detector.hpp"
#include "record/schema/activity_meter.hpp"
#include "results/result_buffer.hpp"
#include "results/warning_log.hpp"
#include "writer/run_files.hpp"

namespace gtime {

// The write thread: it collects the launch counts and the times, and has them written to
// the run folder or sent to gtime attach. It never calls the driver, so a stuck GPU cannot stop it.
class RunWriter {
 public:
  static constexpr std::chrono::milliseconds kCollectInterval{100};

  struct Callbacks {
    std::function<void()> warn_of_limits;
    std::function<void()> on_no_folder;  // nothing can be recorded
    std::function<void()> on_orphaned;   // only the shim's threads are left in the process
    std::function<std::optional<uint64_t>()> current_drain_pass;
    std::function<int()> count_threads;              // of the shim, besides the file thread
    std::function<uint32_t(uint32_t)> excluded_row;  // as in IdRegistry
    // As in AttachServer.
    std::function<void(const Settings&)> use_settings;
    std::function<void()> await_drain_pass;
    std::function<void(bool)> set_ending;
  };

  RunWriter(const Startup& startup, bool has_own_run, Journal& journal, ThreadBuffers& buffers,
            ResultBuffer& results, WarningLog& warnings, const LaunchHistories& histories);

  // Waits briefly for the first write, so that the run knows of a process that dies at once. Throws
  // std::system_error, and may be tried again.
  void start(Callbacks callbacks);
  // Says in the run that there are no threads. Only until start() has succeeded.
  void note_no_threads(int error);
  // Launches have gone uncounted, so the process never counts as finished. `warning` must last, and
  // nothing is allocated.
  void note_gap(const char* warning);
  // Writes ahead of the interval, unless the journal makes that needless.
  void write_soon();
  // Writes everything, marked as final, and waits for that. Safe in a signal handler.
  void finish(Deadline deadline);
  void resume();
  void wake() { thread_.wake(); }
  // Gets ready for gtime attach, and looks for its requests often for a while.
  void invite_attach();
  // Writes everything, with what is in flight, and waits for that. Safe in a signal handler.
  void note_abort(Deadline deadline);

 private:
  PollingThread::Sleep pass();
  // False if nothing can be recorded.
  bool open_run();
  // After pthread_exit in main, the shim's threads must not keep the process alive.
  bool is_orphaned();
  void collect();
  // Takes the row tags off, and what only gtime attach has asked for out.
  void keep_own_part(ResultBuffer::Batch& batch, int64_t now_s);
  ProcessStatus status() const;
  // `changes` are those of check_streams().
  void write_if_due(bool finished, bool is_wanted, const std::vector<Incident>& changes);
  Definitions all_definitions() const;
  void keep_calls(std::span<const HostCall> calls);
  // Returns the incidents that have begun or ended.
  std::vector<Incident> check_streams();
  void write(bool finished, bool heartbeat_due);
  void write_totals(bool finished, bool heartbeat_due);
  // Returns the errno of its failure, or 0.
  template <class Write>
  int attempt(const Write& write);

  const Startup& startup_;
  Journal& journal_;
  ThreadBuffers& buffers_;
  ResultBuffer& results_;
  WarningLog& warnings_;
  Callbacks callbacks_;
  PollingThread thread_;
  std::atomic<bool> finished_ = false;
  std::atomic<bool> aborting_ = false;
  std::atomic<bool> is_write_wanted_ = false;
  std::atomic<const char*> gap_warning_ = nullptr;
  RateLimit early_writes_{kCollectInterval, 64};

  ActivityMeter activity_;
  HangDetector hang_detector_;
  std::vector<Fault> faults_;
  FileThread file_thread_;
  std::optional<RunFiles> files_;  // of the process's own run
  AttachServer attach_;
  ThreadBuffer* left_out_ = nullptr;  // counts the launches that were timed only for that
  // Its status is kept up to date. Without a run, only that and the definitions are kept.
  TotalsWriter::Update unwritten_;
  std::vector<TimelineEntry> unwritten_entries_;
  std::vector<HostCall> unwritten_calls_;
  Deadline next_heartbeat_;
  Deadline next_flush_;
  Deadline next_thread_check_;
  std::chrono::milliseconds sleep_{1};  // grows to the interval, for processes that die young
  int open_error_ = 0;
  bool is_behind_ = true;  // no write has succeeded, or the last one failed
  bool libraries_stale_ = true;
  bool has_warned_ = false;
};

}  // namespace gtime
