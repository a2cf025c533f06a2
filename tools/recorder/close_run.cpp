#include "recorder/close_run.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <thread>

#include "analysis/load/view.hpp"
#include "report/table.hpp"

namespace gtime {
namespace {

// For the other ranks to write what they have, or to end too.
constexpr auto kLastWritesWait = std::chrono::milliseconds(250);

const char* command_of(const OpenRun& run) {
  return run.info.is_attached ? "gtime attach" : kRunnerName;
}

void print_summary(const OpenRun& opened, const Settings& settings) {
  const Run run = load_for_view({opened.slot.folder}, settings.view);
  const Summary summary = summarize(run, settings.view);
  if (settings.quiet) {
    for (const std::string& warning : summary.warnings) complain(command_of(opened), warning);
  } else {
    const std::string table =
        render_table(run, summary, settings.view, Terminal::of(STDERR_FILENO));
    std::fputs(('\n' + table).c_str(), stderr);
  }
}

void record_end(const OpenRun& run, const RunEnd& end) {
  try {
    if (add_to_manifest(run.slot.folder, run.info.id, end)) return;
  } catch (const std::system_error& error) {
    return complain(command_of(run), error.what());
  }
  throw std::runtime_error(fmt::format("{} no longer holds this run", run.slot.folder.native()));
}

void leave_job(const OpenRun& run, const RunEnd& end, const Settings& settings) {
  const std::optional<JobEnd> last = release_slot(run.slot, run.job.rank, end);
  const std::filesystem::path& folder = run.slot.folder;
  // A launcher kills the other ranks as soon as one has failed, and drops what they print then.
  const bool has_failed = end.exit_code != 0 || end.signal != 0;
  const bool failed_first =
      has_failed && try_create_mark(folder, fmt::format("{}.failed", run.slot.round));
  if (failed_first && !last) {
    std::this_thread::sleep_for(kLastWritesWait);
    print_summary(run, settings);
  }
  if (!last) return;
  const bool is_whole = std::ssize(last->ranks) >= run.job.size;
  // A rank that is still absent by then writes elsewhere.
  const bool is_over = is_whole || end.ended_unix_ns - run.info.started_unix_ns > kLongestStartNs;
  std::string occasion = is_whole ? "whole" : is_over ? "part" : "early";
  // A rank that comes after the summary calls for another.
  if (run.job.may_be_larger()) occasion += fmt::format("-{}", last->ranks.size());
  if (!try_create_mark(folder, fmt::format("{}.{}", run.slot.round, occasion))) return;
  if (is_over) record_end(run, last->end);
  if (has_failed && !failed_first) return;
  // Where each host has a folder, that of rank 0 gives the summary.
  if (is_whole || has_failed || (is_over && std::ranges::count(last->ranks, 0) > 0))
    return print_summary(run, settings);
  if (settings.quiet) return;
  complain(kRunnerName,
           fmt::format("{} of the job's {} ranks have written here{}; read the run with: {}",
                       last->ranks.size(), run.job.size, is_over ? "" : " so far",
                       report_command({folder})));
}

}  // namespace

void close_run(const OpenRun& run, const RunEnd& end, const Settings& settings) {
  if (run.is_enclosed) return;
  try {
    if (!run.job.key.empty()) return leave_job(run, end, settings);
    record_end(run, end);
    print_summary(run, settings);
  } catch (const std::exception& error) {
    complain(command_of(run), fmt::format("no summary: {}", error.what()));
  }
}

}  // namespace gtime
