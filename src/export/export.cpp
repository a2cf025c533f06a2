#include "export/export.hpp"

#include <fmt/format.h>

#include "analysis/load/gpus.hpp"
#include "report/labels.hpp"
#include "report/units.hpp"

namespace gtime {

TraceFiles ExportJob::files_of(const Process& process) const {
  return trace_files_of(process, call_segments, segments);
}

std::vector<std::string> caveats_of(const Run& run, const Summary& summary) {
  std::vector<std::string> caveats;
  if (is_simulated(run)) caveats.emplace_back("the GPU is simulated: these are not measurements");
  if (run.state == State::running) caveats.emplace_back("the program is still running");
  if (run.last)
    caveats.push_back(
        fmt::format("this is the last {} of the run", format_duration(run.last->ns())));
  if (run.is_steady) caveats.emplace_back("this is only the steady steps of the run");
  Counts counts = summary.counts;
  counts.merge(summary.all_transfers.counts);
  const auto of_all = [&](uint64_t some) {
    return fmt::format(
        "{} ({})", format_count(some, "launch", "launches"),
        format_share(static_cast<double>(some) / static_cast<double>(counts.launches)));
  };
  if (counts.untimed.sampled_out() > 0) {
    caveats.push_back(
        fmt::format("the run is sampled: {} were counted but not timed; totals have an estimate "
                    "for them, and a timeline has no reading of them",
                    of_all(counts.untimed.sampled_out())));
  }
  for (const Reason reason : counts.untimed.reasons()) {
    if (describe(reason).kind != ReasonKind::excluded) continue;
    caveats.push_back(
        fmt::format("{}: {}", of_all(counts.untimed[reason]), describe(reason).explanation));
  }
  if (counts.is_lower_bound) {
    caveats.emplace_back(
        "some counts are lower bounds, since the GPU decides how often parts of a graph run");
  }
  for (const std::vector<std::string>& more : {accuracy_notes(run), summary.warnings})
    std::ranges::transform(more, std::back_inserter(caveats), clean_text);
  return caveats;
}

}  // namespace gtime
