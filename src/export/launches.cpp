#include "export/launches.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "os/files.hpp"
#include "report/units.hpp"

namespace gtime {
namespace {

// Twice this many take 32 MiB.
constexpr size_t kSortedAtOnce = size_t{1} << 18;

bool is_called_earlier(const TimedLaunch& one, const TimedLaunch& other) {
  return std::tie(one.call_start_ns, one.start_ns) < std::tie(other.call_start_ns, other.start_ns);
}

}  // namespace

template <class Visit>
bool LaunchReader::read_unsorted(const Process& process, bool tells_progress,
                                 const Visit& visit) const {
  const auto& by_row = variants_.by_row(process);
  const int64_t origin_ns = job_.run.start_ns(process);
  const auto take = [&](const TimelineEntry& entry) {
    const auto variant = by_row.find(entry.row);
    if (variant == by_row.end() || !job_.shows_call(process, entry.call_start_ns)) return;
    TimedLaunch launch{entry, variant->second};
    launch.call_start_ns = plausible_ns(entry.call_start_ns, origin_ns);
    launch.call_ns = plausible_ns(entry.call_ns);
    launch.start_ns = std::max(launch.call_start_ns, plausible_ns(entry.start_ns, origin_ns));
    launch.duration_ns = plausible_ns(entry.duration_ns);
    visit(launch);
  };
  bool is_damaged = false;
  for (const std::filesystem::path& segment : job_.segments[process.record.file.stem()]) {
    is_damaged |= read_segment(segment, take).damaged;
    job_.on_progress(tells_progress ? size_if_present(segment) : 0);
  }
  return is_damaged;
}

void LaunchReader::read(const Process& process,
                        const std::function<void(const TimedLaunch&)>& visit) {
  for (const auto& [row, variant] : variants_.by_row(process)) timed_ += variant->row->times->count;
  std::vector<TimedLaunch> waiting;
  const auto release = [&](size_t count) {
    if (!std::ranges::is_sorted(waiting, is_called_earlier))
      std::ranges::stable_sort(waiting, is_called_earlier);
    const auto end = waiting.begin() + static_cast<ptrdiff_t>(count);
    std::for_each(waiting.begin(), end, std::ref(visit));
    waiting.erase(waiting.begin(), end);
    found_ += count;
  };
  is_damaged_ |= read_unsorted(process, true, [&](const TimedLaunch& launch) {
    waiting.push_back(launch);
    if (waiting.size() == 2 * kSortedAtOnce) release(kSortedAtOnce);
  });
  release(waiting.size());
}

void LaunchReader::read_estimates(const Process& process,
                                  const std::function<void(const TimedLaunch&)>& visit) const {
  const auto& by_row = variants_.by_row(process);
  const TraceFiles files = job_.files_of(process);
  if (files.calls.empty()) return;
  const Trace trace = load_trace(process.record, files, {});
  for (const TracedLaunch& traced : trace.launches) {
    const auto variant = by_row.find(traced.row);
    if (traced.placed == TracedLaunch::Placed::timed || variant == by_row.end() ||
        !job_.shows_call(process, traced.call_ns))
      continue;
    TimedLaunch launch{{}, variant->second};
    launch.thread = traced.thread;
    launch.stream = traced.stream;
    launch.call_start_ns = job_.run_ns(process, traced.call_ns);
    launch.start_ns = std::max(launch.call_start_ns, job_.run_ns(process, traced.gpu.start_ns));
    launch.duration_ns = plausible_ns(traced.gpu.ns());
    if (launch.overlaps(job_.period)) visit(launch);
  }
}

void LaunchReader::note_losses() {
  if (is_damaged_)
    job_.caveats.emplace_back("the timeline is damaged or unreadable, so it lacks some launches");
  if (found_ >= timed_ || is_damaged_) return;
  const char* cause = job_.run.has_setting("min_kernel_time")
                          ? "--min-kernel-time and --max-size keep launches out of it"
                      : job_.run.state == State::finished
                          ? "past --max-size the oldest go"
                          : "the last are not written, and past --max-size the oldest go";
  job_.caveats.push_back(
      fmt::format("the timeline is capped, or lacks files, and has {} of the {} timed launches: "
                  "{}; the totals have all",
                  format_count(found_), format_count(timed_), cause));
}

Period LaunchReader::extent() const {
  Period found{INT64_MAX, 0};
  for (const Process& process : job_.run.processes) {
    read_unsorted(process, false, [&](const TimedLaunch& launch) {
      if (!launch.overlaps(job_.period)) return;
      found = {std::min(found.from_ns, launch.start_ns), std::max(found.to_ns, launch.end_ns())};
    });
  }
  return found.from_ns <= found.to_ns ? found : Period{0, 0};
}

}  // namespace gtime
