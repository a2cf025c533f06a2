// Cuts a process's totals to its steady steps. The trace has their counts, and the timeline their
// readings.

#include <algorithm>
#include <cmath>

#include "analysis/load/row_cut.hpp"
#include "analysis/load/view.hpp"

namespace gtime {
namespace {

std::map<uint32_t, RowEntries> entries_in_steps(
    const StepAnalysis& steps, const std::vector<std::filesystem::path>& timeline) {
  std::map<uint32_t, RowEntries> by_row;
  for (const std::filesystem::path& segment : timeline) {
    read_segment(segment, [&](const TimelineEntry& entry) {
      if (entry.duration_ns >= 0 && entry.raw_ns >= 0 &&
          steps.step_of_call(entry.call_start_ns) != nullptr)
        by_row[entry.row].add(entry);
    });
  }
  return by_row;
}

TimeSeries::Bucket sums_in_steps(const RowTotals& whole, double launches, const RowEntries* entries,
                                 bool lacks_short_launches) {
  const double share =
      launches / static_cast<double>(std::max<uint64_t>(1, whole.launches_in_window()));
  const auto part_of = [&](uint64_t count) {
    return static_cast<uint64_t>(std::llround(share * static_cast<double>(count)));
  };
  TimeSeries::Bucket sums{.launches = static_cast<uint64_t>(std::llround(launches)),
                          .bytes = part_of(whole.bytes)};
  const bool is_sampled = whole.untimed.sampled_out() > 0;
  const uint64_t in_timeline = entries != nullptr ? entries->times.count : 0;
  const bool is_plain = !is_sampled && whole.untimed.excluded() == 0;
  const bool has_readings =
      !lacks_short_launches && !(is_plain && 2 * in_timeline < part_of(whole.times.count));
  sums.timed = std::min(sums.launches, has_readings ? in_timeline : part_of(whole.times.count));
  // --skip leaves out a kernel's first launches. The other filters leave out the last, or all.
  const uint64_t skipped = whole.untimed[Reason::warm_up];
  const uint64_t outside = whole.launches - std::min(whole.launches, sums.launches);
  sums.excluded = !is_sampled || whole.untimed.excluded() > skipped + whole.untimed.while_off()
                      ? sums.launches - sums.timed
                      : skipped - std::min(skipped, outside);
  sums.excluded = std::min({sums.excluded, whole.untimed.excluded() - whole.untimed.while_off(),
                            sums.launches - sums.timed});
  if (sums.timed == 0) return sums;
  sums.weight = is_sampled ? sums.launches - sums.excluded : sums.timed;
  sums.sum_ns = std::llround((has_readings ? entries->times : whole.times).mean_ns() *
                             static_cast<double>(sums.weight));
  return sums;
}

}  // namespace

void keep_steady_steps(Process& process, const std::vector<std::filesystem::path>& timeline) {
  const auto entries =
      process.steps ? entries_in_steps(*process.steps, timeline) : std::map<uint32_t, RowEntries>();
  const auto least = process.info.settings.find("min_kernel_time");
  cut_totals(process, [&] {
    for (const auto& [id, whole] : process.record.totals) {
      const double launches = process.steps ? process.steps->time_of(id).launches : 0;
      const RowEntries* own = find_by_id(entries, id);
      // Under --min-kernel-time, the timeline has only the longer launches of such a row.
      const bool lacks_short_launches =
          least != process.info.settings.end() &&
          (own == nullptr || 10 * static_cast<double>(own->times.count) < 9 * launches);
      const TimeSeries::Bucket all{
          .weight = whole.times.weight, .sum_ns = whole.times.sum_ns, .timed = whole.times.count};
      cut_row_to(process, id, sums_in_steps(whole, launches, own, lacks_short_launches), all, own);
    }
  });
}

}  // namespace gtime
