#include "report/footer.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "analysis/load/gpus.hpp"
#include "record/folder/run_folder.hpp"
#include "record/schema/whole_reason.hpp"
#include "report/gpu_metrics.hpp"
#include "report/units.hpp"

namespace gtime {
namespace {

constexpr size_t kLabelWidth = 11;
// A slowdown past this deserves advice.
constexpr double kNoticeableSlowdown = 0.02;
constexpr double kCostlySlowdown = 0.05;
constexpr double kNoticeableShareOfGraphs = 0.25;
constexpr const char* kShortMark = "*";
constexpr const char* kProgrammaticMark = "^";
constexpr const char* kInGraphMark = "+";
constexpr const char* kConcurrentMark = "&";

std::string totals_text(const Run& run, const Summary& summary, bool with_wall_time) {
  const char* mark = summary.lower_bound ? "over " : summary.is_noticeably_estimated() ? "~" : "";
  const uint64_t launches = summary.kernel_launches;
  std::string text = summary.total_ns               ? mark + format_duration(*summary.total_ns)
                     : summary.counts.launches == 0 ? "no kernel"
                                                    : "unknown";
  if (summary.counts.untimed.sampled_out() > 0 || summary.reading_error_ns > 0) {
    const auto margin = format_margin(summary.total_ci95_ns, summary.total_ns.value_or(0));
    if (margin) text += " ± " + *margin;
  }
  if (launches > 0)
    text += (summary.counts.is_lower_bound ? " in at least " : " in ") +
            format_count(launches, "launch", "launches");
  if (launches > 0 && run.processes.size() > 1)
    text += fmt::format(" by {} processes", run.processes.size());
  if (run.is_steady) text += " of the steady steps";
  if (with_wall_time && run.wall_ns > 0)
    text += fmt::format("; wall time {}", format_duration(run.wall_ns));
  if (run.state == State::running)
    text += fmt::format("{} still running{}", with_wall_time ? " and" : ";",
                        run.paused ? ", paused" : "");
  return text;
}

std::vector<std::string> period_texts(const Run& run, std::span<const ReportLine> shown) {
  if (!run.last) return {};
  std::vector<std::string> texts = {
      run.last->from_ns <= run.info.started_unix_ns
          ? "the whole run, which is no longer than --last"
          : fmt::format("the last {} of the run", format_duration(run.last->ns()))};
  const auto lacks_spread = [](const ReportLine& line) {
    return line.counts.timed > 0 && line.times && !line.times->median_ns;
  };
  if (std::ranges::any_of(shown, lacks_spread))
    texts.emplace_back(
        "a median, p99 or max needs the timeline of that period, which lacks launches");
  return texts;
}

// One entry for each model and driver.
std::vector<std::string> gpu_texts(const Run& run) {
  const std::vector<Gpu> gpus = gpus_of(run);
  std::map<std::string, std::vector<std::string>> labels_by_model;
  for (const Gpu& gpu : gpus) {
    const Device& device = *gpu.device;
    const char* caveat = device.simulated ? ", simulated: these are not measurements" : "";
    labels_by_model[fmt::format("{} ({}){}", device.name, device.driver_version, caveat)].push_back(
        gpu_label(gpu, gpus));
  }
  std::vector<std::string> texts;
  for (const auto& [model, labels] : labels_by_model) {
    const bool one_host = gpus.front().host == gpus.back().host;
    texts.push_back(one_host ? fmt::format("{}: {}", fmt::join(labels, ","), model)
                             : fmt::format("{} x {}", labels.size(), model));
  }
  return texts;
}

void add_untimed_texts(std::vector<std::string>& texts, std::string_view whose,
                       const Counts& counts) {
  for (const Reason reason : counts.untimed.reasons()) {
    const ReasonInfo& info = describe(reason);
    texts.push_back(fmt::format("{}{} {}{}", whose, format_count(counts.untimed[reason]),
                                info.kind == ReasonKind::lost ? "lost: " : "", info.explanation));
  }
  if (counts.pending > 0) {
    texts.push_back(fmt::format("{}{} still on the GPU", whose, format_count(counts.pending)));
  }
}

std::vector<std::string> untimed_texts(const Summary& summary) {
  std::vector<std::string> texts;
  add_untimed_texts(texts, "", summary.counts);
  add_untimed_texts(texts, "copies: ", summary.all_transfers.counts);
  if (texts.empty()) texts.emplace_back("none");
  return texts;
}

std::vector<std::string> transfer_texts(const ReportLine& all) {
  if (!all.times) return {};
  return {fmt::format(
      "{}{} for {} in {}, besides the kernels' time", estimate_mark(all),
      format_duration(all.times->total_ns), format_bytes(all.bytes_with_own_time()),
      format_count(all.counts.launches - all.counts.untimed.excluded(), "call", "calls"))};
}

bool times_every_replay(const Variables& settings) {
  const auto graphs = settings.find("graphs");
  return graphs != settings.end() && lowercase(graphs->second) == "every";
}

std::string why_whole(std::string_view reason, bool is_in_part, size_t graphs,
                      const Variables& settings) {
  if (reason == key_of(WholeReason::gpu_busy) && !times_every_replay(settings))
    return fmt::format("{}; --graphs every does that sooner", explain_whole(reason));
  if (reason != key_of(WholeReason::few_replays)) return std::string(explain_whole(reason));
  if (times_every_replay(settings)) return "no replay gave a reading of some kernels";
  if (is_in_part)
    return "some kernels were in too few replays for a sample; --graphs every would time them";
  return fmt::format("too few replays for a sample; --graphs every would time {} kernels",
                     graphs > 1 ? "their" : "its");
}

std::string first_and_more(std::span<const std::string_view> names) {
  return names.size() > 1 ? fmt::format("{} and {} more", names[0], format_count(names.size() - 1))
                          : std::string(names[0]);
}

std::vector<std::string> graph_texts(const Run& run, std::span<const ReportLine> graphs,
                                     const View& view) {
  uint64_t replays = 0;
  uint64_t instrumented = 0;
  double whole_ns = 0;
  double besides_kernels_ns = 0;
  std::set<std::string_view> names;
  std::vector<std::string_view> changed;
  // By the reason, and by whether some of their kernels have times.
  std::map<std::pair<std::string_view, bool>, std::vector<std::string_view>> names_by_reason;
  for (const ReportLine& graph : graphs) {
    if (graph.counts.launches == 0) continue;
    replays += graph.counts.launches;
    instrumented += graph.replays.instrumented;
    whole_ns += graph.total_ns();
    besides_kernels_ns += graph.times ? graph.replays.besides_kernels_ns : 0;
    names.insert(graph.name);
    if (graph.replays.has_changed_before_sample && std::ranges::count(changed, graph.name) == 0)
      changed.emplace_back(graph.name);
    const auto add_reason = [&](std::string_view reason) {
      std::vector<std::string_view>& alike =
          names_by_reason[{reason, graph.replays.instrumented > 0}];
      if (std::ranges::count(alike, graph.name) == 0) alike.emplace_back(graph.name);
    };
    if (!graph.replays.whole_reason.empty()) add_reason(graph.replays.whole_reason);
    if (graph.replays.had_few_replays) add_reason(key_of(WholeReason::few_replays));
  }
  if (replays == 0) return {};
  std::vector<std::string> texts = {fmt::format(
      "{} of {}{}, {} with each kernel timed{}", format_count(replays, "replay", "replays"),
      names.contains(kOtherGraphs) ? "at least " : "",
      format_count(names.size(), "graph", "graphs"), format_count(instrumented),
      view.by.contains(Dimension::graph) ? "" : "; --by graph shows them")};
  if (besides_kernels_ns > kNoticeableShareOfGraphs * whole_ns) {
    texts.push_back(fmt::format(
        "~{} of their {} is in copies and gaps between kernels, which the GPU time leaves out",
        format_duration(std::min(besides_kernels_ns, whole_ns)), format_duration(whole_ns)));
  }
  if (!changed.empty()) {
    texts.push_back(fmt::format(
        "{} changed before the first sample, which widens the kernels' intervals; --skip leaves "
        "out a warm-up, and --graphs every times it",
        first_and_more(changed)));
  }
  for (const auto& [reason, alike] : names_by_reason) {
    texts.push_back(fmt::format(
        "{} {}timed as a whole: {}", first_and_more(alike), reason.second ? "in part " : "",
        why_whole(reason.first, reason.second, alike.size(), run.info.settings)));
  }
  return texts;
}

std::vector<std::string> launching_texts(const LaunchLatency& latency) {
  if (latency.calls.weight == 0) return {};
  std::string text = fmt::format("{} a call, {} from call to start (means)",
                                 format_duration(latency.calls.mean_ns()),
                                 format_duration(latency.delays.mean_ns()));
  if (latency.load_ns > 0) {
    text += fmt::format("; {} loading code", format_duration(latency.load_ns));
  }
  return {text};
}

const char* slowdown_advice(const Variables& settings) {
  if (times_every_replay(settings)) return "; no budget limits --graphs every";
  return settings.contains("max_overhead") ? "" : "; --max-overhead 1% limits it";
}

std::vector<std::string> slowdown_texts(const Run& run, const std::optional<Slowdown>& slowdown) {
  if (!slowdown) return {};
  return {fmt::format(
      "{}{} (estimated) over the {} in which the program used the GPU{}",
      slowdown->is_lower_bound ? "more than " : "", format_share(slowdown->fraction),
      format_duration(slowdown->overhead.active_ns),
      slowdown->fraction > kNoticeableSlowdown ? slowdown_advice(run.info.settings) : "")};
}

std::vector<std::string> programmatic_texts(const Run& run) {
  const std::vector<Gpu> gpus = gpus_of(run);
  std::vector<std::string> texts;
  const bool has_hip = std::ranges::any_of(gpus, is_hip);
  if (!has_hip || !std::ranges::all_of(gpus, is_hip)) {
    texts.push_back(
        fmt::format("{} a programmatic dependent launch; it keeps its overlap, and reads from the "
                    "end of the kernel before it",
                    kProgrammaticMark));
  }
  if (has_hip) {
    texts.push_back(fmt::format("{} HIP's any-order launch; it may overlap the kernel before it",
                                kProgrammaticMark));
  }
  return texts;
}

std::vector<std::string> general_notes(const Run& run) {
  std::vector<std::string> texts = accuracy_notes(run);
  if (run.has_sampled_origins)
    texts.emplace_back("launches are shared out by sampled stacks; --stacks makes that exact");
  return texts;
}

std::vector<std::string> note_texts(const Run& run, const Summary& summary,
                                    std::span<const ReportLine> shown) {
  const auto any_marked = [&](const char* mark) {
    return std::ranges::any_of(shown, [&](const ReportLine& line) {
      return marks_of(line).find(mark) != std::string::npos;
    });
  };
  const auto is_estimated = [](const ReportLine& line) {
    return estimate_mark(line) == std::string_view("~");
  };
  const auto is_partly_split = [](const ReportLine& line) { return line.replays.instrumented > 0; };
  std::vector<std::string> texts = general_notes(run);
  if (any_marked(kShortMark)) {
    texts.push_back(fmt::format(
        "{} shorter than the resolution, so its time is rough, whatever its interval", kShortMark));
  }
  if (any_marked(kProgrammaticMark))
    std::ranges::move(programmatic_texts(run), std::back_inserter(texts));
  const double concurrent_share =
      summary.concurrent_ns / std::max(1.0, summary.total_ns.value_or(0));
  if (any_marked(kConcurrentMark) || concurrent_share > kNoticeableShare) {
    texts.push_back(
        fmt::format("{} may have run beside another stream's kernel, and waited for "
                    "{}: {} of the GPU time",
                    kConcurrentMark,
                    std::ranges::all_of(gpus_of(run), is_hip) ? "compute units" : "multiprocessors",
                    format_share(concurrent_share)));
  }
  if (std::ranges::any_of(shown, is_estimated))
    texts.emplace_back("a total marked ~ includes an estimate for launches that were not timed");
  const auto any_in_graph = [&](bool of_copies) {
    return std::ranges::any_of(shown, [&](const ReportLine& line) {
      return is_transfer(line.kind) == of_copies && line.counts.untimed[Reason::in_graph] > 0;
    });
  };
  if (any_in_graph(false)) {
    texts.push_back(fmt::format(
        "{} has launches that were timed only as part of a graph, whose row has their time{}",
        kInGraphMark, run.has_setting("include") ? " if you --include 'graph #'" : ""));
  }
  if (any_in_graph(true)) {
    texts.push_back(fmt::format(
        "{} has copies that were timed only as part of a graph, which their total leaves out",
        kInGraphMark));
  }
  if (summary.counts.is_lower_bound || summary.all_transfers.counts.is_lower_bound)
    texts.push_back(fmt::format("{} {}", at_least_mark(true), kLowerBoundNote));
  if (std::ranges::any_of(shown, is_partly_split)) {
    texts.emplace_back("a graph's total leaves out the time that is in its kernels' rows");
  }
  return texts;
}

// Of the step where there is one, which is what the rest of a summary speaks of.
std::optional<Slowdown> slowdown_in_steps(const Run& run, const Summary& summary) {
  const Process* process = run.main_process();
  if (process == nullptr || !process->steps->repeats) return summary.slowdown;
  return slowdown_of({.cost_ns = static_cast<uint64_t>(process->steps->own_cost_ns),
                      .active_ns = static_cast<uint64_t>(process->steps->total_ns())});
}

// The card, what timing cost, and the signs in the table.
std::string brief_method_text(const Run& run, const Summary& summary, const View& view,
                              std::span<const ReportLine> shown) {
  std::vector<std::string> parts;
  std::set<std::string> models;
  for (const Gpu& gpu : gpus_of(run)) models.insert(gpu.device->name);
  parts.push_back(fmt::format("{}{}", fmt::join(models, ", "),
                              is_simulated(run) ? ", simulated: these are not measurements" : ""));
  if (view.raw) parts.emplace_back("raw readings");
  if (const uint64_t left_out = summary.counts.untimed.filtered())
    parts.push_back(
        fmt::format("filters left out {}", format_count(left_out, "launch", "launches")));
  if (const auto slowdown = slowdown_in_steps(run, summary)) {
    const std::string share = format_share(slowdown->fraction);
    const char* about = share.starts_with('<') ? "" : "about ";
    parts.push_back(fmt::format(
        "timing slowed the program by {}{}{}", slowdown->is_lower_bound ? "over " : about, share,
        slowdown->fraction > kCostlySlowdown ? slowdown_advice(run.info.settings) : ""));
  }
  std::set<char> marks;
  for (const ReportLine& line : shown) {
    for (const char mark : marks_of(line) + estimate_mark(line)) marks.insert(mark);
  }
  parts.push_back(marks.empty() ? "--details says more"
                                : fmt::format("--details explains {}", fmt::join(marks, " ")));
  return fmt::format("{}", fmt::join(parts, "; "));
}

std::vector<FooterEntry> brief_entries(const Run& run, const Summary& summary, const View& view,
                                       std::span<const ReportLine> shown) {
  std::vector<FooterEntry> entries;
  for (FooterEntry& entry : footer_entries(run, summary, view, shown)) {
    if (entry.label == "GPU time" &&
        summary.counts.launches + summary.all_transfers.counts.launches > 0) {
      entries.push_back({entry.label, {totals_text(run, summary, false)}});
      entries.push_back({"Method", {brief_method_text(run, summary, view, shown)}});
      if (auto notes = general_notes(run); !notes.empty())
        entries.push_back({"Note", std::move(notes)});
    } else if (!entry.is_detail) {
      entries.push_back(std::move(entry));
    }
  }
  return entries;
}

// As short as it can be typed from here.
std::filesystem::path typeable(const std::filesystem::path& folder) {
  std::error_code error;
  const auto relative = folder.lexically_proximate(std::filesystem::current_path(error));
  return error || relative.native().starts_with("..") ? folder : relative;
}

}  // namespace

std::string gpu_label(const Gpu& gpu, std::span<const Gpu> all) {
  constexpr size_t kShortUuid = 12;
  const bool ambiguous = std::ranges::any_of(all, [&](const Gpu& other) {
    return other.host == gpu.host && (other.device->ordinal == gpu.device->ordinal) !=
                                         (other.device->uuid == gpu.device->uuid);
  });
  return ambiguous ? printable_ascii(gpu.device->uuid.substr(0, kShortUuid))
                   : std::to_string(gpu.device->ordinal);
}

const char* estimate_mark(const ReportLine& line) {
  if (!line.times) return "";
  if (line.times->is_lower_bound) return ">";
  // Where no launch is estimated, the estimate is of what a graph's kernels leave.
  return line.times->estimated &&
                 (line.counts.is_noticeably_estimated() || line.kind == WorkKind::graph)
             ? "~"
             : "";
}

bool calls_for_interval(const ReportLine& line) {
  return line.counts.untimed.sampled_out() > 0 ||
         (line.times && line.times->has_noticeable_error());
}

std::string marks_of(const ReportLine& line) {
  return fmt::format("{}{}{}{}", line.times && line.times->below_resolution ? kShortMark : "",
                     line.latency.programmatic > 0 ? kProgrammaticMark : "",
                     line.counts.untimed[Reason::in_graph] > 0 ? kInGraphMark : "",
                     line.times && line.times->is_noticeably_concurrent() ? kConcurrentMark : "");
}

std::vector<FooterEntry> footer_entries(const Run& run, const Summary& summary, const View& view,
                                        std::span<const ReportLine> shown) {
  std::vector<FooterEntry> entries;
  if (summary.counts.launches + summary.all_transfers.counts.launches > 0) {
    entries = {{"Period", period_texts(run, shown)},
               {"GPU time", {totals_text(run, summary, true)}},
               {"Copies", transfer_texts(summary.all_transfers)},
               {"Busy", busy_texts(run, summary, view)},
               {"Gaps", gap_texts(run, summary, view)},
               {"GPU", gpu_texts(run)},
               {"Card", gpu_metrics_texts(run)},
               {"Times", reading_texts(run, summary.counts, view)},
               {"Method", method_texts(run, summary)},
               {"Graphs", graph_texts(run, summary.graphs, view)},
               {"Launching", launching_texts(summary.latency)},
               {"Slowdown", slowdown_texts(run, summary.slowdown)},
               {"Not timed", untimed_texts(summary)},
               {"Note", note_texts(run, summary, shown)}};
    for (FooterEntry& entry : std::span(entries).subspan(2)) entry.is_detail = true;
  } else if (run.last && !run.processes.empty()) {
    entries = {{"Period", period_texts(run, shown)}, {"GPU time", {"no launch in that period"}}};
  } else if (run.state == State::running) {
    entries = {{"GPU time", {"no launch so far; the program is still running"}}};
  }
  std::ranges::move(rank_entries(summary.ranks, view), std::back_inserter(entries));
  std::ranges::move(incident_entries(run), std::back_inserter(entries));
  for (const std::string& warning : summary.warnings) entries.push_back({"Warning", {warning}});
  std::erase_if(entries, [](const FooterEntry& entry) { return entry.texts.empty(); });
  return entries;
}

std::string render_entries(std::span<const FooterEntry> entries, const Terminal& terminal) {
  std::string text;
  for (const auto& [label, texts, is_detail] : entries)
    text += terminal.labelled(label, kLabelWidth, texts);
  return text;
}

std::string render_footer(const Run& run, const Summary& summary, const View& view,
                          std::span<const ReportLine> shown, const Terminal& terminal) {
  std::vector<std::filesystem::path> folders;
  std::ranges::transform(run.folders, std::back_inserter(folders), typeable);
  // The last line is never wrapped, so that it can be pasted.
  return render_entries((view.details ? footer_entries : brief_entries)(run, summary, view, shown),
                        terminal) +
         terminal.faint(fmt::format("{:<{}}", "Run", kLabelWidth)) +
         printable(report_command(folders)) + '\n';
}

}  // namespace gtime
