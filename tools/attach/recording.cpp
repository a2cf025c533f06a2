#include "attach/recording.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "os/host.hpp"

namespace gtime::attach {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr const char* kCommand = "gtime attach";
// A process that lives answers at least every second.
constexpr auto kAnswerWait = 5s;
constexpr auto kPauseCheckInterval = 100ms;

// The shim keeps each set that it is given, so those that only this command uses are left out.
std::string variables_for_shim(const CommandLine& line) {
  std::string variables;
  for (const Setting& setting : setting_table()) {
    if (setting.scope != Setting::Scope::measure && setting.name != "hang-after" &&
        setting.name != "keep-arguments")
      continue;
    const auto flag = line.flags.find(setting.name);
    const auto value =
        flag != line.flags.end() ? flag->second : find_variable(environ, setting.variable());
    if (value) variables += fmt::format("{}={}{}", setting.variable(), *value, '\0');
  }
  return variables;
}

}  // namespace

std::string refusal_text(const std::map<pid_t, std::string>& refusals) {
  const auto& [pid, refusal] = *refusals.begin();
  return fmt::format(
      "process {} {}{}", pid, refusal,
      refusals.size() > 1 ? fmt::format(" ({} more failed too)", refusals.size() - 1) : "");
}

Recording::Recording(const CommandLine& line, const OpenRun& run, Connected connected) : run_(run) {
  auto& [connections, refusals] = connected;
  const std::string variables = variables_for_shim(line);
  for (Connection& connection : connections) connection.request(variables, line.settings.paused);
  const auto deadline = Clock::now() + kAnswerWait;
  for (Connection& connection : connections) {
    while (!connection.is_accepted() && connection.is_alive() && Clock::now() < deadline)
      std::this_thread::sleep_for(500us);
    const pid_t pid = connection.pid();
    if (connection.is_accepted()) {
      processes_.push_back({std::move(connection), ProcessFiles(run, line.settings, pid)});
    } else {
      refusals[pid] = connection.is_alive() ? "does not answer; it may be stopped" : "has ended";
    }
  }
  for (const auto& [pid, refusal] : refusals) {
    const std::string cause = fmt::format("process {} {}", pid, refusal);
    add_to_manifest(run.slot.folder, run.info.id, MissingProcess{pid, cause});
    if (!processes_.empty()) complain(kCommand, cause);
  }
  if (!processes_.empty()) return;
  add_to_manifest(run.slot.folder, run.info.id, RunEnd{.ended_unix_ns = unix_now_ns()});
  throw std::runtime_error(refusal_text(refusals));
}

std::vector<pid_t> Recording::pids() const {
  std::vector<pid_t> pids;
  for (const Process& process : processes_) pids.push_back(process.connection.pid());
  return pids;
}

bool Recording::has_profiler_started() const {
  return std::ranges::any_of(processes_, [](const Process& process) {
    return process.files.status().profiler_starts > 0;
  });
}

void Recording::follow_pauses() {
  if (Clock::now() < next_pause_check_) return;
  next_pause_check_ = Clock::now() + kPauseCheckInterval;
  try {
    const std::optional<PauseChange> last = read_manifest(run_.slot.folder).last_pause_change;
    if (!last) return;
    for (Process& process : processes_) process.connection.set_paused(last->paused);
  } catch (const std::runtime_error&) {
    // A folder that is gone is reported by the next write.
  }
}

void Recording::write(Process& process, bool is_last) {
  try {
    process.files.write_if_due(is_last);
  } catch (const std::system_error& error) {
    if (is_last) {
      complain(kCommand, fmt::format("{}; launches are missing", error.what()));
    } else if (!std::exchange(has_warned_, true)) {
      complain(kCommand,
               fmt::format("{}; gtime keeps the totals and goes on trying", error.what()));
    }
  }
}

void Recording::note_if_empty(const Process& process, const char* cause) const {
  if (process.files.has_launched()) return;
  const pid_t pid = process.connection.pid();
  add_to_manifest(run_.slot.folder, run_.info.id,
                  MissingProcess{pid, fmt::format("process {} {}", pid, cause)});
}

bool Recording::update() {
  follow_pauses();
  processes_.remove_if([&](Process& process) {
    // First, since its last message comes before its end.
    const bool is_alive = process.connection.is_alive();
    for (const std::string& message : process.connection.take_messages()) {
      process.files.add(message);
      if (heard_) heard_ = Clock::now();
    }
    const bool is_last = !is_alive || process.files.status().finished;
    if (is_last && !process.files.status().finished) note_if_empty(process, "has ended abruptly");
    write(process, is_last);
    return is_last;
  });
  if (heard_ && Clock::now() - *heard_ > kAnswerWait) give_up();
  return !processes_.empty();
}

void Recording::request_end() {
  for (Process& process : processes_) process.connection.request_end();
  heard_ = Clock::now();
}

void Recording::give_up() {
  for (Process& process : processes_) {
    note_if_empty(process, "gave no answer");
    process.files.give_up();
    write(process, true);
  }
  processes_.clear();
}

}  // namespace gtime::attach
