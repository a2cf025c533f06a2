#include <fmt/format.h>

#include <set>
#include <thread>

#include "analysis/summary/ranks.hpp"
#include "gtime/commands.hpp"
#include "os/host.hpp"
#include "record/folder/run_folder.hpp"
#include "report/units.hpp"

namespace gtime {
namespace {

using namespace std::chrono_literals;

const LoadOptions kStatesOnly{.raw = false, .examined_processes = 0};

struct Answers {
  size_t switched = 0;
  std::vector<const Process*> silent;
};

Answers answers_of(const Run& run, bool paused) {
  Answers answers;
  for (const Process& process : run.processes) {
    if (process.state != State::running) continue;
    if (process.record.status.paused == paused) {
      ++answers.switched;
    } else {
      answers.silent.push_back(&process);
    }
  }
  return answers;
}

std::string who_of(const std::vector<const Process*>& processes) {
  std::set<int32_t> ranks;
  for (const Process* process : processes) ranks.insert(process->info.rank);
  if (!ranks.contains(-1)) return ranks_text(std::vector(ranks.begin(), ranks.end()));
  return fmt::format("process {}{}", processes.front()->info.identity.pid,
                     processes.size() > 1 ? fmt::format(" and {} more", processes.size() - 1) : "");
}

int switch_timing(const CommandLine& line, bool paused) {
  const std::vector<std::filesystem::path> folders = named_folders(line);
  Run run = load_run(folders, kStatesOnly);
  if (run.state != State::running)
    throw std::runtime_error(
        fmt::format("the program of {} is not running", folders.front().native()));
  for (const std::filesystem::path& folder : folders) {
    const std::string id = read_manifest(folder).info.value_or(RunInfo()).id;
    if (id.empty() || !add_to_manifest(folder, id, PauseChange{unix_now_ns(), paused}))
      throw std::runtime_error(fmt::format("{} has no usable {}", folder.native(), kManifestFile));
  }

  const std::chrono::nanoseconds flush(run.flush_ns());
  const auto deadline = std::chrono::steady_clock::now() + 5s + flush;
  Answers answers;
  do {
    std::this_thread::sleep_for(std::max<std::chrono::nanoseconds>(50ms, flush / 10));
    answers = answers_of(run = load_run(folders, kStatesOnly), paused);
  } while (!answers.silent.empty() && std::chrono::steady_clock::now() < deadline);
  fmt::print("timing is {} in {}, and in any that start later\n", paused ? "paused" : "on",
             format_count(answers.switched, "process", "processes"));
  if (answers.silent.empty()) return 0;
  complain(line.command.name,
           fmt::format("no answer from {}; a process that is stopped switches when it goes on",
                       who_of(answers.silent)));
  return 1;
}

}  // namespace

Command pause_command() {
  return {.name = "gtime pause",
          .summary = "Stop the timing in a running program",
          .usage = "gtime pause [RUN...]",
          .description =
              "Stops the timing in all processes of a running program, which then only count\n"
              "their launches; without RUN, the newest in the current folder.",
          .run = [](const CommandLine& line) { return switch_timing(line, true); }};
}

Command resume_command() {
  return {.name = "gtime resume",
          .summary = "Start it again",
          .usage = "gtime resume [RUN...]",
          .description =
              "Starts the timing after gtime pause or --paused; without RUN, in the newest run\n"
              "in the current folder.",
          .run = [](const CommandLine& line) { return switch_timing(line, false); }};
}

}  // namespace gtime
