#include "analysis/load/run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "analysis/load/gpu_metrics.hpp"
#include "analysis/load/processes.hpp"
#include "config/values.hpp"
#include "os/host.hpp"
#include "record/folder/failure.hpp"
#include "record/folder/rank_slots.hpp"

namespace gtime {
namespace {

namespace fs = std::filesystem;

struct Folder {
  fs::path path;
  Manifest manifest;
  std::set<std::string> names;  // its run's id, and the keys of its processes' jobs
};

void warn(Run& run, const std::string& warning) {
  if (std::ranges::count(run.warnings, warning) == 0) run.warnings.push_back(warning);
}

// For a warning that makes the run incomplete.
void warn_of_loss(Run& run, const std::string& warning) {
  warn(run, warning);
  if (std::ranges::count(run.missing, warning) == 0) run.missing.push_back(warning);
  run.complete = false;
}

std::string and_more(size_t others) {
  return others > 0 ? fmt::format(" and {} more", others) : "";
}

Folder open_folder(const fs::path& folder) {
  const std::string& path = folder.native();
  if (!fs::exists(folder)) throw std::runtime_error(fmt::format("{} does not exist", path));
  if (!fs::is_directory(folder)) {
    throw std::runtime_error(fmt::format("{} is a file; a run is a folder", path));
  }
  if (fs::exists(folder / kManifestFile)) return {folder, read_manifest(folder)};
  if (list_files(folder, kTotalsSuffix).empty() && list_files(folder, kFailureSuffix).empty()) {
    throw std::runtime_error(fmt::format("{} holds no run: it has no {}", path, kManifestFile));
  }
  return {folder};
}

void add_manifest(Run& run, const Manifest& manifest) {
  if (manifest.info &&
      (run.info.id.empty() || manifest.info->started_unix_ns < run.info.started_unix_ns)) {
    run.info = *manifest.info;
  }
  if (manifest.end) run.end = combined_end(run.end.value_or(*manifest.end), *manifest.end);
  const auto paused = run.info.settings.find("paused");
  run.paused = manifest.last_pause_change
                   ? manifest.last_pause_change->paused
                   : paused != run.info.settings.end() && is_on(paused->second);
  for (const MissingProcess& missing : manifest.missing_processes)
    warn_of_loss(run, "a process's launches are missing: " + missing.cause);
  if (manifest.info && !manifest.damaged) return;
  warn_of_loss(run, fmt::format("{} is missing or damaged, so some facts of the run are unknown",
                                kManifestFile));
}

void add_failures(Run& run, const Folder& folder) {
  const std::optional<RunInfo>& info = folder.manifest.info;
  std::map<std::string, std::vector<int32_t>> pids_by_cause;
  for (const auto& [stem, failure] :
       list_failures(folder.path, info ? std::optional(info->id) : std::nullopt))
    pids_by_cause[failure_text(failure)].push_back(pid_in_name(stem));
  for (const auto& [cause, pids] : pids_by_cause) {
    warn_of_loss(
        run,
        fmt::format("the run is incomplete: process {}{} {}; launches or their times are missing",
                    pids.front(), and_more(pids.size() - 1), cause));
  }
}

// A file may have been copied into two of the folders, at different times, or under a second name.
void keep_latest_copies(Run& run) {
  // Of two alike, the longer name is the copy's, which has no timeline.
  std::ranges::stable_sort(run.processes, std::greater(), [](const Process& process) {
    return std::pair(process.record.status.at_unix_ns,
                     -std::ssize(process.record.file.filename().native()));
  });
  std::set<fs::path> names;
  std::set<std::tuple<std::string, int32_t, int64_t, int64_t>> starts;
  std::erase_if(run.processes, [&](const Process& process) {
    const ProcessInfo& info = process.info;
    return !names.insert(process.record.file.filename()).second ||
           (process.record.info && !starts
                                        .emplace(info.identity.host, info.identity.pid,
                                                 info.started_unix_ns, info.started_monotonic_ns)
                                        .second);
  });
}

// Every timeline needs its totals. A running process may not have written those yet.
void check_totals_exist(Run& run, const std::vector<Folder>& folders) {
  std::set<fs::path> stems;
  for (const Folder& folder : folders) {
    for (const auto& [stem, segments] : list_segments(folder.path)) stems.insert(stem);
  }
  for (const Folder& folder : folders) {
    for (const fs::path& file : list_files(folder.path, kTotalsSuffix)) stems.erase(file.stem());
  }
  for (const fs::path& stem : stems) {
    warn_of_loss(
        run, fmt::format("{}{} is gone; its launches are missing", stem.native(), kTotalsSuffix));
  }
}

void load_processes(Run& run, std::vector<Folder>& folders, const LoadOptions& options) {
  std::vector<ProcessFile> files;
  std::vector<Folder*> homes;
  for (Folder& folder : folders) {
    for (fs::path& file : list_files(folder.path, kTotalsSuffix)) {
      if (!options.host.empty() && lowercase(host_in_name(file)) != lowercase(options.host))
        continue;
      files.push_back({std::move(file), &folder.manifest});
      homes.push_back(&folder);
    }
  }
  read_processes(files, options);
  for (size_t at = 0; at < files.size(); ++at) {
    auto& [path, manifest, process, error] = files[at];
    const std::string name = path.filename();
    if (!process) {
      warn_of_loss(run, error + "; its launches are missing");
    } else if (process->record.info && manifest->info &&
               process->info.run_id != manifest->info->id) {
      warn(run, fmt::format("{} belongs to another run and is left out", name));
    } else {
      if (process->record.health.damaged || !process->record.info)
        warn_of_loss(run, name + " is damaged, so some of its launches may be missing");
      for (const std::string& warning : process->record.status.warnings) warn(run, warning);
      homes[at]->names.insert({process->info.run_id, process->info.job_key});
      run.processes.push_back(std::move(*process));
    }
  }
  keep_latest_copies(run);
  std::ranges::stable_sort(run.processes, {},
                           [](const Process& p) { return p.info.started_unix_ns; });
}

void check_are_one_run(std::vector<Folder>& folders) {
  std::map<fs::path, ProcessIdentity> holders;
  for (Folder& folder : folders) {
    if (folder.manifest.info) folder.names.insert(folder.manifest.info->id);
    folder.names.erase("");
    bool belongs = std::ranges::any_of(folder.names, [&](const std::string& name) {
      return folders.front().names.contains(name);
    });
    // A later job may have had the same id.
    for (const fs::path& file : list_files(folder.path, kSlotSuffix)) {
      const std::optional<RankSlot> slot = read_record<RankSlot>(file);
      if (slot && holders.try_emplace(file.filename(), slot->holder).first->second != slot->holder)
        belongs = false;
    }
    if (belongs) continue;
    throw std::runtime_error(
        fmt::format("{} is not of the same job as {}; gtime diff compares two runs",
                    folder.path.native(), folders.front().path.native()));
  }
}

// Whether gtime-run is still there, although no process may be launching.
bool is_supervised(const Folder& folder) {
  if (folder.manifest.end || !folder.manifest.info) return false;
  const std::optional<Heartbeat> heartbeat = read_record<Heartbeat>(folder.path / kHeartbeatFile);
  return is_alive(folder.manifest.info->root)
             .value_or(heartbeat && has_recent_heartbeat(heartbeat->at_unix_ns)) ||
         has_live_rank(folder.path);
}

void set_state(Run& run, const std::vector<Folder>& folders) {
  std::vector<const Process*> killed;
  bool running = false;
  int64_t last_unix_ns = run.end ? run.end->ended_unix_ns : run.info.started_unix_ns;
  for (const Process& process : run.processes) {
    running = running || process.state == State::running;
    if (process.state == State::killed) killed.push_back(&process);
    last_unix_ns = std::max(last_unix_ns, process.record.status.at_unix_ns);
  }
  running = running || std::ranges::any_of(folders, is_supervised);
  if (running) last_unix_ns = std::max(last_unix_ns, unix_now_ns());
  if (run.info.started_unix_ns > 0) run.wall_ns = last_unix_ns - run.info.started_unix_ns;

  const bool signalled = run.end && run.end->signal != 0;
  const fs::path& first_folder = folders.front().path;
  const bool never_ended = !run.end && run.processes.empty() &&
                           list_files(first_folder, kRankEndSuffix).empty() &&
                           list_files(first_folder, kFailureSuffix).empty();
  if (running) {
    run.state = State::running;
  } else if (!killed.empty() || signalled || never_ended) {
    run.state = State::killed;
  }
  if (!killed.empty()) {
    // The launcher may have killed the others because of it.
    const ProcessInfo& first = std::ranges::min(killed, {}, [](const Process* process) {
                                 const ProcessStatus& status = process->record.status;
                                 return std::pair(status.incidents.empty(), status.at_unix_ns);
                               })->info;
    const std::string rank = first.rank >= 0 ? fmt::format(" (rank {})", first.rank) : "";
    const bool all_counted = std::ranges::all_of(
        killed, [](const Process* process) { return process->record.status.recovered; });
    (all_counted ? warn : warn_of_loss)(
        run, fmt::format("the run is incomplete: process {}{}{} ended {}", first.identity.pid, rank,
                         and_more(killed.size() - 1),
                         all_counted ? "abruptly; the launches up to then are all counted"
                         : run.info.is_attached
                             ? "abruptly, or gtime attach did, so the final launches may be missing"
                             : "without a last write, so the final launches may be missing"));
  } else if (run.state == State::killed) {
    warn(run, fmt::format("the run is incomplete: {} was killed",
                          run.info.is_attached ? "gtime attach" : "the program"));
  }
}

}  // namespace

KernelKey kernel_key(const Kernel* kernel) {
  if (kernel == nullptr) return {WorkKind::kernel, "[name lost to damage]"};
  return {kernel->kind, kernel->mangled.text()};
}

KernelKey kernel_of_row(const ProcessRecord& record, uint32_t row_id) {
  const Row* row = find_by_id(record.rows, row_id);
  return kernel_key(row != nullptr ? find_by_id(record.kernels, row->kernel) : nullptr);
}

std::string_view name_of(State state) {
  if (state == State::running) return "running";
  return state == State::finished ? "finished" : "killed";
}

double hang_ns(const Incident& hang, const Process& process) {
  return UnixPeriod{hang.since_unix_ns,
                    hang.is_open_hang() ? process.record.status.at_unix_ns : hang.ended_unix_ns}
      .ns();
}

TraceFiles trace_files_of(const Process& process, const SegmentsByProcess& calls,
                          const SegmentsByProcess& timeline) {
  const auto among = [&](const SegmentsByProcess& all) {
    const auto found = all.find(process.record.file.stem());
    return found != all.end() ? found->second : std::vector<std::filesystem::path>();
  };
  return {among(calls), among(timeline)};
}

int64_t unix_ns_of(const Process& process, int64_t monotonic_ns) {
  return monotonic_ns - process.info.started_monotonic_ns + process.info.started_unix_ns;
}

int64_t monotonic_ns_of(const Process& process, int64_t unix_ns) {
  return unix_ns - process.info.started_unix_ns + process.info.started_monotonic_ns;
}

bool Run::shows_call(const Process& process, int64_t call_ns) const {
  if (is_steady) return process.steps && process.steps->step_of_call(call_ns) != nullptr;
  return !last || call_ns >= monotonic_ns_of(process, last->from_ns);
}

int64_t Run::start_ns(const Process& process) const {
  const int64_t first_launch_ns =
      info.started_unix_ns > 0 ? process.info.started_unix_ns - info.started_unix_ns : 0;
  return process.info.started_monotonic_ns - first_launch_ns;
}

bool Run::has_setting(const std::string& key) const {
  return info.settings.contains(key) || info.settings.contains(kReportFilterPrefix + key);
}

bool Run::began_late() const {
  return std::ranges::any_of(processes, [](const Process& each) { return each.info.began_late; });
}

int64_t Run::flush_ns() const {
  constexpr int64_t kLongestNs = 600'000'000'000;
  int64_t longest_ns = 0;
  for (const Process& process : processes) longest_ns = std::max(longest_ns, process.info.flush_ns);
  return std::min(longest_ns, kLongestNs);
}

SegmentsByProcess Run::segments(std::string_view suffix) const {
  SegmentsByProcess found;
  std::map<fs::path, SegmentsByProcess> by_folder;
  for (const Process& process : processes) {
    const fs::path& file = process.record.file;
    const auto [folder, is_new] = by_folder.try_emplace(file.parent_path());
    if (is_new) folder->second = list_segments(folder->first, suffix);
    found.insert(folder->second.extract(file.stem()));
  }
  return found;
}

Run load_run(const std::vector<fs::path>& folders, const LoadOptions& options) {
  Run run{.folders = folders, .complete = true};
  try {
    std::vector<Folder> opened;
    for (const fs::path& folder : folders)
      add_manifest(run, opened.emplace_back(open_folder(folder)).manifest);
    for (const Folder& folder : opened) add_failures(run, folder);
    load_processes(run, opened, options);
    if (opened.size() > 1) check_are_one_run(opened);
    run.gpu_histories = load_gpu_histories(run);
    set_state(run, opened);
    if (run.state != State::running) check_totals_exist(run, opened);
    if (run.state != State::finished) run.complete = false;
  } catch (const NewerFormat& newer) {
    throw std::runtime_error(
        fmt::format("cannot read {}: {}", folders.front().native(), newer.what()));
  }
  return run;
}

}  // namespace gtime
