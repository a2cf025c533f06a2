#pragma once

#include <list>

#include "attach/connect.hpp"
#include "attach/process_files.hpp"

namespace gtime::attach {

// Keeps the run's files up with what the connected processes send.
class Recording {
 public:
  // Asks all to begin, and waits for that. Those that do not are noted in the run, and on stderr.
  // Throws std::runtime_error if none does.
  Recording(const CommandLine& line, const OpenRun& run, Connected connected);

  std::vector<pid_t> pids() const;
  // Call it often. False once no process is left.
  bool update();
  bool has_profiler_started() const;
  // Then go on with update(), which waits for the launches in flight.
  void request_end();
  // For those that are still left.
  void give_up();

 private:
  struct Process {
    Connection connection;
    ProcessFiles files;
  };

  void follow_pauses();
  // It then has no files that could say that its end is missing.
  void note_if_empty(const Process& process, const char* cause) const;
  void write(Process& process, bool is_last);

  const OpenRun& run_;
  std::list<Process> processes_;
  std::chrono::steady_clock::time_point next_pause_check_;
  // Once the end has been asked for: when a process last answered.
  std::optional<std::chrono::steady_clock::time_point> heard_;
  bool has_warned_ = false;
};

// "process PID REFUSAL", for the first, and how many others there are.
std::string refusal_text(const std::map<pid_t, std::string>& refusals);

}  // namespace gtime::attach
