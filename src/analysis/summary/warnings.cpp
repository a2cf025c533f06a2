#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "analysis/load/gpus.hpp"
#include "analysis/summary/summary.hpp"
#include "record/folder/hsa_mark.hpp"
#include "record/folder/run_folder.hpp"

namespace gtime {
namespace {

// On a busy host, a thread is descheduled within a few launches in a thousand.
constexpr uint64_t kLaunchesPerSlightLoss = 100;

// A mistyped pattern is valid, and would otherwise do nothing in silence.
void warn_of_unmatched_patterns(Summary& summary, const Run& run, const std::string& when,
                                const char* setting) {
  const auto patterns = run.info.settings.find(when + setting);
  if (patterns == run.info.settings.end() || summary.counts.launches == 0 ||
      (run.last && when.empty()))
    return;
  for (const std::string_view text : split(patterns->second, "\n")) {
    const NameFilter filter{.include = {NamePattern(text)}};
    const auto matches = [&](const ReportLine& line) { return filter.admits(line.mangled); };
    const auto has_match = [&](const auto* lines) { return std::ranges::any_of(*lines, matches); };
    // A kernel that is never counted, as in a conditional node, has no line once it is left out.
    const auto is_in_graph = [&](const Process& process) {
      return std::ranges::any_of(process.record.rows, [&](const auto& row) {
        const RowTotals* totals = find_by_id(process.record.totals, row.first);
        return row.second.graph != 0 && (totals == nullptr || totals->launches == 0) && !run.last &&
               filter.admits(std::string(kernel_of_row(process.record, row.first).second));
      });
    };
    if (std::ranges::none_of(std::array{&summary.lines, &summary.filtered, &summary.transfers,
                                        &summary.filtered_transfers},
                             has_match) &&
        std::ranges::none_of(run.processes, is_in_graph)) {
      summary.warnings.push_back(fmt::format("--{} '{}' matched no kernel", setting, text));
    }
  }
}

// A pattern may have matched a label before it was folded, or as it would have been.
void warn_of_unmatched_ranges(Summary& summary, const Run& run) {
  const auto patterns = run.info.settings.find("range");
  if (patterns == run.info.settings.end() || summary.lines.empty()) return;
  for (const std::string_view text : split(patterns->second, "\n")) {
    const NamePattern pattern(text);
    const bool has_number = text.find_first_of("0123456789\\") != std::string_view::npos;
    const bool is_folded = text.find('#') != std::string_view::npos;
    const auto may_match = [&](const auto& entry) {
      const Range& range = entry.second;
      return (has_number && range.label.find('#') != std::string::npos) ||
             (is_folded && range.label.find_first_of("0123456789") != std::string::npos) ||
             pattern.matches(range.label) || pattern.matches(range.domain + ':' + range.label);
    };
    const auto has_match = [&](const Process& process) {
      // It may have warned that it could not keep the label.
      return !process.record.status.warnings.empty() ||
             std::ranges::any_of(process.record.ranges, may_match);
    };
    if (std::ranges::none_of(run.processes, has_match)) {
      summary.warnings.push_back(fmt::format("--range '{}' matched no range with a launch", text));
    }
  }
}

// The shim cuts a label between characters, so up to three bytes short of its bound.
void warn_of_cut_ranges(Summary& summary, const Run& run, const View& view) {
  constexpr size_t kMaxLabelBytes = 256;
  constexpr size_t kMaxDepth = 64;
  if (!view.by.contains(Dimension::range) && !run.has_setting("range")) return;
  bool has_long_label = false;
  size_t deepest = 0;
  for (const Process& process : run.processes) {
    std::map<uint32_t, size_t> depths;
    for (const auto& [id, range] : process.record.ranges) {
      has_long_label = has_long_label || range.label.size() + 3 >= kMaxLabelBytes;
      deepest = std::max(deepest, depths[id] = depths[range.parent] + 1);
    }
  }
  if (has_long_label) {
    summary.warnings.push_back(fmt::format(
        "gtime keeps {} bytes of a range's label, so ranges that differ only after those are one",
        kMaxLabelBytes));
  }
  if (deepest >= kMaxDepth) {
    summary.warnings.push_back(fmt::format(
        "gtime keeps ranges {} deep, so launches in deeper ones count for those round them",
        kMaxDepth));
  }
}

void warn_of_unsampled_kernels(Summary& summary) {
  uint64_t launches = 0;
  for (const ReportLine& line : summary.lines) {
    if (!line.times) launches += line.counts.untimed.sampled_out();
  }
  if (launches == 0) return;
  summary.warnings.push_back(fmt::format(
      "the total leaves out {} launches of kernels that were never timed; run for longer, or allow "
      "more overhead",
      fmt::group_digits(launches)));
}

void warn_of_unlike_samples(Summary& summary) {
  const auto graph = std::ranges::find_if(
      summary.graphs, [](const ReportLine& line) { return line.replays.has_unlike_samples; });
  if (graph == summary.graphs.end()) return;
  summary.warnings.push_back(fmt::format(
      "the sampled replays of {} were unlike its others, so its kernels' totals have no interval; "
      "run for longer, or use --graphs every",
      graph->name));
}

std::string why_none_was_timed(const Run& run, const Counts& counts) {
  if (counts.untimed[Reason::paused] == counts.launches)
    return "timing was paused; see gtime resume";
  const uint64_t outside_window = counts.untimed.while_off();
  if (outside_window == counts.launches) {
    const bool never_started = std::ranges::all_of(run.processes, [](const Process& process) {
      return process.info.settings.contains("profiler_api") &&
             process.record.status.profiler_starts == 0;
    });
    return never_started ? "--profiler-api waits for cudaProfilerStart or hipProfilerStart, which "
                           "was not called"
                         : "none was made within the window";
  }
  if (outside_window + counts.untimed[Reason::outside_range] == counts.launches) {
    const auto is_nvidia = [](const Gpu& gpu) { return gpu.device->vendor == kCudaVendor; };
    const bool may_miss_ranges = run.began_late() && std::ranges::any_of(gpus_of(run), is_nvidia);
    return fmt::format("none was made in a range that --range matches{}",
                       may_miss_ranges ? "; after a late start, NVTX's ranges may be unseen" : "");
  }
  return fmt::format("the filters left out all {}", fmt::group_digits(counts.launches));
}

void warn_of_empty_run(Summary& summary, const Run& run) {
  const Counts& counts = summary.counts;
  const Counts& transfers = summary.all_transfers.counts;
  if (counts.launches + transfers.launches == 0 && run.complete) {
    if (run.last && !run.processes.empty()) return;
    const bool has_loaded_hsa = std::ranges::any_of(
        run.folders, [&](const auto& folder) { return has_hsa_mark(folder, run.info.id); });
    summary.warnings.push_back(
        run.info.is_attached && run.paused
            ? "no launch was timed: timing was paused; see gtime resume"
        : run.info.is_attached
            ? "no kernel launch was seen. The program made none meanwhile, left them to a child "
              "process, or calls the driver through pointers that only gtime-run can reach"
        : has_loaded_hsa ? fmt::format("no kernel launch was seen. {}", kHsaAloneCause)
        : run.has_setting("ranks")
            ? "no kernel launch was seen in the ranks of --ranks; the job may have none of them"
            : fmt::format("no kernel launch was seen. {}", kNoLaunchCauses));
  } else if (counts.launches > 0 && counts.untimed.filtered() == counts.launches &&
             transfers.timed == 0) {
    summary.warnings.push_back("no launch was timed: " + why_none_was_timed(run, counts));
  }
}

void warn_of_empty_dimensions(Summary& summary, const Run& run, const View& view) {
  if (view.by.contains(Dimension::rank) && summary.ranks.loads.empty() && !run.processes.empty())
    summary.warnings.emplace_back("--by rank found no rank; mpirun, srun and torchrun give them");
  if (summary.origins.empty()) return;
  const auto has_stacks = [](const Process& process) { return !process.record.stacks.empty(); };
  const auto is_module = [](const OriginNode& origin) {
    return origin.kind == OriginNode::Kind::module;
  };
  if (needs_stacks(view.by) && std::ranges::none_of(run.processes, has_stacks)) {
    summary.warnings.emplace_back(
        "--by found no stack in this run; --stacks takes one at every launch");
  } else if (view.by.contains(Dimension::module) &&
             std::ranges::none_of(summary.origins, is_module)) {
    summary.warnings.emplace_back("--by module found no launch within a PyTorch module");
  }
  const auto is_range = [](const OriginNode& origin) {
    return origin.kind == OriginNode::Kind::range;
  };
  if (view.by.contains(Dimension::range) && std::ranges::none_of(summary.origins, is_range)) {
    const std::string_view cause =
        run.info.settings.contains("no_ranges") ? "; the run has --no-ranges" : "";
    summary.warnings.push_back(fmt::format(
        "--by range found no launch within an NVTX or ROCTx range, or a labelled timer{}", cause));
  }
}

void warn_of_missing_ranks(Summary& summary, const Run& run) {
  const Ranks& ranks = summary.ranks;
  if (ranks.missing.empty()) return;
  summary.warnings.push_back(fmt::format(
      "{} of {} {} missing: {}launched nothing{}, was not timed, or wrote to a folder on another "
      "host",
      ranks_text(ranks.missing), ranks.size, ranks.missing.size() == 1 ? "is" : "are",
      ranks.missing.size() == 1 ? "it " : "each ", run.state == State::running ? " so far" : ""));
}

void warn_of_losses(Summary& summary, const Counts& counts, const char* what, const char* sample,
                    bool may_be_slight) {
  const uint64_t lost = counts.untimed.lost();
  if (lost == 0) return;
  const bool is_slight = may_be_slight && lost * kLaunchesPerSlightLoss < counts.timed;
  (is_slight ? summary.slight_warnings : summary.warnings)
      .push_back(fmt::format("{} of {} {} could not be timed; their time is estimated from {}, or "
                             "unknown where there are none",
                             fmt::group_digits(lost), fmt::group_digits(counts.launches), what,
                             sample));
}

}  // namespace

void add_warnings(Summary& summary, const Run& run, const View& view) {
  summary.warnings = run.warnings;
  for (const char* when : {"", kReportFilterPrefix}) {
    warn_of_unmatched_patterns(summary, run, when, "include");
    warn_of_unmatched_patterns(summary, run, when, "exclude");
  }
  warn_of_unmatched_ranges(summary, run);
  warn_of_cut_ranges(summary, run, view);
  warn_of_unsampled_kernels(summary);
  warn_of_unlike_samples(summary);
  warn_of_empty_run(summary, run);
  warn_of_missing_ranks(summary, run);
  warn_of_empty_dimensions(summary, run, view);
  warn_of_losses(summary, summary.all_transfers.counts, "copies and memsets", "others", true);
  const auto is_mostly_timed = [](const ReportLine& line) {
    return line.counts.untimed.lost() <= line.counts.timed;
  };
  warn_of_losses(
      summary, summary.counts, summary.graphs.empty() ? "launches" : "launches and replays",
      "the same kernel's other launches", std::ranges::all_of(summary.lines, is_mostly_timed));
}

}  // namespace gtime
