#pragma once

#include <sys/types.h>

#include <atomic>
#include <filesystem>
#include <string>
#include <vector>

#include "config/settings.hpp"
#include "os/own_command.hpp"
#include "record/folder/rank_slots.hpp"

namespace gtime {

// The settings and the run folder of this process. They are read from its environment once, before
// the program can change that.
struct Startup {
  // Cleared before the first call of startup() in a process that is recorded only on request. It
  // then has the default settings, and no run.
  static constinit inline std::atomic<bool> reads_environment = true;

  std::string settings_error;  // the bad setting, if there is one, for which nothing is timed
  Settings settings;           // with the run id filled in
  std::filesystem::path folder;
  std::string collector;  // its address; empty without gtime-run
  OwnCommand command;
  bool is_traced = false;  // by a debugger
  int64_t unix_ns = 0;
  int64_t run_started_unix_ns = 0;  // known only if a window counts from it
  pid_t run_starter = 0;            // this process, if it did not inherit a run
  std::optional<SlotRequest> slot;  // for a rank that was preloaded within its launcher
  // What child processes must inherit to join the run and not repeat its warnings, and what the
  // driver must find.
  std::vector<std::pair<std::string, std::string>> child_environment;
};

// The first call warns about bad and misspelt settings.
const Startup& startup();

// Whether the environment has given this process a run, and --ranks includes it. It is asked late,
// since a program may give its own processes their ranks.
bool has_own_run();

// All but its identity, command and libraries, which need files to be read.
ProcessInfo describe_process(const Settings& settings);

// Notes in the inherited run, if there is one, that this process's launches are missing.
void report_missing_process(const std::string& cause);

// The packets that each of HIP's hardware queues holds.
inline constexpr const char* kHipQueueSizeVariable = "ROC_AQL_QUEUE_SIZE";

// How many times larger than usual the environment asks the driver's launch queues to be.
int launch_queue_scale();

// Whether CUDA_INJECTION64_PATH names a tool other than gtime.
bool has_other_injection();

// Reads a variable of the driver's as the driver does: 0 unless it starts with a number.
long number_in_environment(const char* variable);

}  // namespace gtime
