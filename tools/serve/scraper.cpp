#include "serve/scraper.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "common/command_line.hpp"
#include "record/folder/run_folder.hpp"
#include "serve/gpu_metrics.hpp"

namespace gtime::serve {
namespace {

namespace fs = std::filesystem;

constexpr Metric kRuns{"gtime_runs", "gauge", "Runs that are served."};
constexpr Metric kUnreadable{"gtime_unreadable_runs", "gauge",
                             "Runs that could not be read, or are past the limit."};

constexpr size_t kMaxRuns = 32;
// A run that has ended is served for long enough that an alert can see how. It is also twice the
// longest flush interval.
constexpr auto kKeepEndedRun = std::chrono::minutes(20);

bool was_written_lately(const fs::path& folder) {
  const auto is_recent = [](const fs::path& file) {
    std::error_code error;
    return fs::last_write_time(file, error) > fs::file_time_type::clock::now() - kKeepEndedRun;
  };
  // gtime-run's heartbeat and a process's snapshots change the folder itself.
  if (is_recent(folder) || is_recent(folder / kManifestFile)) return true;
  std::error_code error;
  const fs::directory_iterator files(folder, error);
  return std::any_of(begin(files), end(files), [&](const fs::directory_entry& entry) {
    return entry.path().extension() == kTotalsSuffix && is_recent(entry.path());
  });
}

}  // namespace

std::vector<fs::path> Scraper::find_runs() const {
  std::vector<fs::path> found;
  for (const fs::path& path : paths_) {
    std::error_code error;
    if (fs::exists(path / kManifestFile, error)) {
      found.push_back(path);
      continue;
    }
    if (!fs::is_directory(path, error)) continue;
    const std::optional<fs::path> newest = newest_run(path);
    std::vector<std::pair<fs::file_time_type, fs::path>> recent;
    for (const fs::directory_entry& entry : fs::directory_iterator(path)) {
      if (fs::exists(entry.path() / kManifestFile, error) &&
          (entry.path() == newest || was_written_lately(entry.path())))
        recent.emplace_back(entry.last_write_time(error), entry.path());
    }
    std::ranges::sort(recent, std::greater());
    for (auto& [written, folder] : recent) found.push_back(std::move(folder));
  }
  return found;
}

void Scraper::report_trouble(const std::string& message) {
  constexpr size_t kMaxRemembered = 1000;
  if (reported_.size() >= kMaxRemembered) reported_.clear();
  if (reported_.insert(message).second) complain("gtime serve", message);
}

std::string Scraper::scrape() {
  Exposition out;
  decltype(followed_) still_followed;
  std::set<std::string> names;
  size_t unreadable = 0;
  for (const fs::path& given : find_runs()) {
    try {
      const fs::path folder = fs::canonical(given);
      if (still_followed.contains(folder)) continue;
      if (still_followed.size() == kMaxRuns)
        throw std::runtime_error(fmt::format("only the {} latest runs are served", kMaxRuns));
      const Run run = load_run({folder}, {.raw = false, .examined_processes = 0, .host = host_});
      // On a shared file system, most runs may be other hosts'.
      if (!host_.empty() && run.processes.empty()) continue;
      const std::vector<RunRow> rows = rows_of(run, false);
      const Estimator estimator(rows);
      still_followed.insert(followed_.extract(folder));
      RunMetrics& followed = still_followed[folder];
      if (followed.started_unix_ns != run.info.started_unix_ns)
        followed = {run.info.started_unix_ns};
      std::string name = folder.extension() == ".gtime" ? folder.stem() : folder.filename();
      if (!names.insert(name).second) name = folder;
      followed.ranks.add(out, name, run, rows, estimator, host_.empty());
      followed.kernels.add(out, name, rows, estimator, limits_);
      add_gpu_metrics(out, name, run);
    } catch (const std::runtime_error& error) {
      ++unreadable;
      report_trouble(error.what());
    }
  }
  out.add(kRuns, "", static_cast<double>(still_followed.size()));
  // What could not be read this time keeps its counters.
  if (unreadable > 0) still_followed.merge(followed_);
  followed_ = std::move(still_followed);
  out.add(kUnreadable, "", static_cast<double>(unreadable));
  return out.text();
}

}  // namespace gtime::serve
