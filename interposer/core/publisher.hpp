#pragma once

#include <atomic>
#include <functional>
#include <optional>

#include "core/activity_meter.hpp"
#include "core/ledger.hpp"
#include "core/lookout.hpp"
#include "core/outbox.hpp"
#include "core/run_entry.hpp"
#include "core/startup.hpp"
#include "core/worker.hpp"
#include "record/folder/timeline_writer.hpp"
#include "record/folder/totals_writer.hpp"

namespace gtime {

// The background thread that sweeps the counters and writes this process's part of the run. It
// never calls the driver.
class Publisher {
 public:
  static constexpr const char* kThreadName = "gtime-write";
  static constexpr std::chrono::milliseconds kSweepInterval{100};

  struct Callbacks {
    std::function<Definitions()> take_new_definitions;
    std::function<void()> on_no_folder;  // nothing can be recorded
    std::function<void()> on_abandoned;  // only the shim's threads are left in the process
    std::function<std::optional<uint64_t>()> current_drain_pass;
  };

  Publisher(const Startup& startup, Outboxes& outboxes, Ledger& ledger, const Trails& trails);

  // Waits briefly for the first write, so that the run knows of a process that dies at once.
  void start(Callbacks callbacks);
  // Writes everything, marked as final, and waits for that. Safe in a signal handler.
  void finish(Deadline deadline);
  void resume() { finished_ = false; }
  void wake() { worker_.wake(); }
  // Writes everything, with what is in flight, and waits for that. Safe in a signal handler.
  void note_abort(Deadline deadline);

 private:
  Worker::Rest pass();
  void open_run();
  void sweep();
  // Returns the incidents that have begun or ended.
  std::vector<Incident> watch();
  void write_timeline();
  void write_totals(bool finished, bool heartbeat_due);
  template <class Write>
  void attempt(const Write& write);

  const Startup& startup_;
  Outboxes& outboxes_;
  Ledger& ledger_;
  Callbacks callbacks_;
  Worker worker_;
  std::atomic<bool> finished_ = false;
  std::atomic<bool> aborting_ = false;

  ActivityMeter activity_;
  Lookout lookout_;
  std::vector<Fault> faults_;
  ProcessInfo info_;
  TotalsWriter::Update unwritten_;  // its status is kept up to date
  std::vector<TimelineEntry> unwritten_entries_;
  std::optional<PauseFollower> pauses_;
  std::optional<TotalsWriter> totals_;
  std::optional<TimelineWriter> timeline_;
  Deadline next_heartbeat_;
  Deadline next_flush_;
  Deadline next_census_;
  std::chrono::milliseconds rest_{1};  // grows to the interval, for processes that die young
  bool announced_ = false;
  bool libraries_stale_ = true;
  bool write_failed_ = false;
};

}  // namespace gtime
