#pragma once

#include <functional>
#include <map>

#include "attached/attach_file.hpp"
#include "attached/attached_run.hpp"
#include "base/polling_thread.hpp"

namespace gtime {

// Begins and ends the recordings that gtime attach asks for, one at a time, and sends it what they
// hold. They go on beside the process's own run, if it has one. For the write thread.
class AttachServer {
 public:
  struct Callbacks {
    // In a process without a run: launches are about to be timed with these, which last.
    std::function<void(const Settings&)> use_settings;
    std::function<void()> await_drain_pass;
    std::function<void(bool)> set_ending;  // while the last launches are waited for
    std::function<Definitions()> all_definitions;
    std::function<ProcessStatus()> status;
  };

  AttachServer(FileThread& thread, bool has_own_run)
      : thread_(thread), file_(thread), has_own_run_(has_own_run) {}

  void start(Callbacks callbacks) { callbacks_ = std::move(callbacks); }
  // Before start(). It then takes requests, if it has a descriptor table of its own.
  void open_soon() { is_to_open_ = true; }
  // For any thread. The process has been asked to take requests, even if that costs the program a
  // descriptor.
  void note_invited() { is_invited_ = true; }

  bool is_recording() const { return run_.has_value(); }
  // Takes what has been collected, with its row tags.
  void add(const Definitions& added, const ResultBuffer::Batch& batch) {
    if (run_) run_->add(added, batch);
  }
  // After each collection. Returns whether the next should come soon.
  bool serve(bool process_ends);

 private:
  // Throws BadSetting.
  const Settings& intern(const std::string& variables);
  const Settings& settings_for(const Settings& asked);
  void warn_of_unused_settings(const Settings& asked, const Settings& used);
  void begin(uint32_t request);
  void stop_tagging();
  bool has_waited_enough();
  void send(bool is_last);
  void end();

  FileThread& thread_;
  AttachFile file_;
  const bool has_own_run_;
  Callbacks callbacks_;
  std::atomic<bool> is_invited_ = false;
  bool is_to_open_ = false;

  // By their variables. Launching threads may still be reading an earlier recording's.
  std::map<std::string, Settings> asked_;
  std::optional<Settings> own_with_stacks_;
  const Settings* first_ = nullptr;

  std::optional<AttachedRun> run_;
  uint32_t request_ = 0;
  uint32_t number_ = 2;
  Deadline next_heartbeat_;
  // Once no more launches are added: how many were unsettled, and since when.
  std::optional<std::pair<uint64_t, Deadline>> ending_;
};

}  // namespace gtime
