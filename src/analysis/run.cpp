#include "analysis/run.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "record/host.hpp"
#include "record/run_folder.hpp"

namespace gtime {
namespace {

namespace fs = std::filesystem;

// A process elsewhere counts as dead once it has missed this many heartbeats' worth of time.
constexpr int64_t kSilenceNs = 15'000'000'000;

void warn(Run& run, const std::string& warning) {
  if (std::ranges::count(run.warnings, warning) == 0) run.warnings.push_back(warning);
}

// Returns whether it was whole.
bool load_manifest(Run& run) {
  const std::string& path = run.folder.native();
  if (!fs::exists(run.folder)) throw std::runtime_error(fmt::format("{} does not exist", path));
  if (!fs::is_directory(run.folder)) {
    throw std::runtime_error(fmt::format("{} is a file; a run is a folder", path));
  }
  Manifest manifest;
  if (fs::exists(run.folder / kManifestFile)) {
    manifest = read_manifest(run.folder);
  } else if (list_files(run.folder, kTotalsSuffix).empty()) {
    throw std::runtime_error(fmt::format("{} holds no run: it has no {}", path, kManifestFile));
  }
  run.facts = manifest.facts.value_or(RunFacts());
  run.end = manifest.end;
  for (const Absence& absence : manifest.absences) {
    warn(run, fmt::format("a process's launches are missing: {}", absence.cause));
  }
  if (manifest.facts && !manifest.damaged) return manifest.absences.empty();
  warn(run, fmt::format("{} is missing or damaged, so some facts of the run are unknown",
                        kManifestFile));
  return false;
}

State state_of(const ProcessRecord& record, const ProcessFacts& facts) {
  if (record.status.finished) return State::finished;
  const bool heard_lately = record.status.at_unix_ns > unix_now_ns() - kSilenceNs;
  return is_alive(facts.identity).value_or(heard_lately) ? State::running : State::killed;
}

Process read_one(const fs::path& file) {
  Process process;
  // It may finish and exit between the reading and the check that it is alive.
  for (int attempt = 0; attempt < 2; ++attempt) {
    process.record = read_process(file);
    process.facts = process.record.facts.value_or(ProcessFacts());
    process.state = state_of(process.record, process.facts);
    if (process.state != State::killed) break;
  }
  for (auto& [row, totals] : process.record.totals) {
    const uint64_t settled = totals.settled();
    // Damage can take a count and spare its readings.
    totals.launches = std::max(totals.launches, settled);
    if (process.state == State::running) continue;
    const bool killed = process.state == State::killed;
    totals.untimed[killed ? Reason::abrupt_end : Reason::unfinished_at_exit] +=
        totals.launches - settled;
  }
  return process;
}

// Returns whether all were whole.
bool load_processes(Run& run) {
  bool whole = true;
  for (const fs::path& file : list_files(run.folder, kTotalsSuffix)) {
    const std::string name = file.filename();
    try {
      Process process = read_one(file);
      if (process.record.facts && !run.facts.id.empty() && process.facts.run_id != run.facts.id) {
        warn(run, fmt::format("{} belongs to another run and is left out", name));
        continue;
      }
      if (process.record.health.damaged || !process.record.facts) {
        warn(run, fmt::format("{} is damaged, so some of its launches may be missing", name));
        whole = false;
      }
      for (const std::string& warning : process.record.status.warnings) warn(run, warning);
      run.processes.push_back(std::move(process));
    } catch (const std::system_error& error) {
      warn(run, fmt::format("{}; its launches are missing", error.what()));
      whole = false;
    }
  }
  std::ranges::stable_sort(run.processes, {},
                           [](const Process& p) { return p.facts.started_unix_ns; });
  return whole;
}

void settle_state(Run& run) {
  std::vector<int32_t> killed;
  bool running = !run.end && is_alive(run.facts.root).value_or(false);
  int64_t last_unix_ns = run.end ? run.end->ended_unix_ns : run.facts.started_unix_ns;
  for (const Process& process : run.processes) {
    running = running || process.state == State::running;
    if (process.state == State::killed) killed.push_back(process.facts.identity.pid);
    last_unix_ns = std::max(last_unix_ns, process.record.status.at_unix_ns);
  }
  if (running) last_unix_ns = std::max(last_unix_ns, unix_now_ns());
  if (run.facts.started_unix_ns > 0) run.wall_ns = last_unix_ns - run.facts.started_unix_ns;

  const bool signalled = run.end && run.end->signal != 0;
  const bool never_ended = !run.end && run.processes.empty();
  if (running) {
    run.state = State::running;
  } else if (!killed.empty() || signalled || never_ended) {
    run.state = State::killed;
  }
  if (!killed.empty()) {
    const std::string others =
        killed.size() > 1 ? fmt::format(" and {} more", killed.size() - 1) : "";
    warn(run, fmt::format("the run is incomplete: process {}{} ended without a last write, so the "
                          "final launches may be missing",
                          killed.front(), others));
  } else if (run.state == State::killed) {
    warn(run, "the run is incomplete: the program was killed");
  }
}

}  // namespace

std::string_view name_of(State state) {
  if (state == State::running) return "running";
  return state == State::finished ? "finished" : "killed";
}

int64_t Run::start_ns(const Process& process) const {
  const int64_t first_launch_ns =
      facts.started_unix_ns > 0 ? process.facts.started_unix_ns - facts.started_unix_ns : 0;
  return process.facts.started_monotonic_ns - first_launch_ns;
}

bool Run::has_setting(const std::string& key) const {
  return facts.settings.contains(key) || facts.settings.contains(kOnReading + key);
}

Run load_run(const fs::path& folder) {
  Run run;
  run.folder = folder;
  try {
    const bool manifest_whole = load_manifest(run);
    const bool processes_whole = load_processes(run);
    settle_state(run);
    run.complete = manifest_whole && processes_whole && run.state == State::finished;
  } catch (const NewerFormat& newer) {
    throw std::runtime_error(fmt::format("cannot read {}: {}", folder.native(), newer.what()));
  }
  return run;
}

}  // namespace gtime
