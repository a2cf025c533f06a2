#include "diff/profile.hpp"

#include <fmt/format.h>

#include <cmath>

#include "analysis/load/view.hpp"
#include "diff/report_file.hpp"
#include "diff/report_values.hpp"
#include "names/build_identity.hpp"
#include "names/operators.hpp"
#include "report/labels.hpp"
#include "report/units.hpp"

namespace gtime::diff {
namespace {

namespace fs = std::filesystem;

constexpr double kMaxUnknownShare = 0.01;

Json report_of_run(const fs::path& folder, const View& wanted) {
  const View view{.by = wanted.by, .steady = wanted.steady};
  const Run run = load_for_view({folder}, view);
  return report_json(run, summarize(run, view), view);
}

uint64_t untimed_at(const Json& report, Reason reason) {
  return report.at("untimed").value(std::string(describe(reason).key), uint64_t{0});
}

// The interval without the readings' error, which both sides of a comparison share.
std::optional<double> sampling_margin_ns(const Json& total) {
  const std::optional<double> ci95_ns = number_at(total, "total_ci95_ns");
  if (!ci95_ns || !total.contains("reading_error_ns")) return ci95_ns;
  const double error_ns = std::min(*ci95_ns, number_at(total, "reading_error_ns").value_or(0));
  return std::sqrt((*ci95_ns - error_ns) * (*ci95_ns + error_ns));
}

void add_per_step(KernelTimes& times, const Json& row, bool is_counted) {
  if (is_counted) times.per_step.launches += number_if_any(row, "launches_per_step").value_or(0);
  if (const std::optional<double> ns = number_if_any(row, "per_step_ns"))
    times.per_step.ns = times.per_step.ns.value_or(0) + *ns;
}

void add_row(KernelTimes& times, const Json& row) {
  // A report that was made with --by has several rows for a kernel, and their medians do not add
  // up.
  times.median_ns = times.launches == 0 ? number_at(row, "median_ns") : std::nullopt;
  times.launches += count_at(row, "launches");
  times.has_uncounted = times.has_uncounted || row.value("launches_lower_bound", false);
  times.in_graph += untimed_at(row, Reason::in_graph);
  add_per_step(times, row, true);
  const std::optional<double> total_ns = number_at(row, "total_ns");
  if (!total_ns) return;
  const uint64_t timed = count_at(row, "timed");
  const uint64_t covered = timed + count_at(row, "sampled_out") + count_at(row, "lost");
  times.covered += covered;
  times.total_ns = times.total_ns.value_or(0) + *total_ns;
  times.max_ns = std::max(times.max_ns, number_at(row, "max_ns").value_or(0));
  // Without an interval, all that is estimated is in doubt.
  const double estimated_share =
      covered > 0 ? 1 - static_cast<double>(timed) / static_cast<double>(covered) : 0;
  times.ci95_ns += sampling_margin_ns(row).value_or(estimated_share * *total_ns);
}

// The graphs whose kernels are not counted, so that their replays stand for those.
std::set<std::string> graphs_without_kernels(const Json& report) {
  std::set<std::string> names;
  for (const Json& row : report.at("graphs")) {
    if (count_at(row, "launches") > 0 && count_at(row, "kernel_launches") == 0)
      names.insert(row.at("mangled").get<std::string>());
  }
  return names;
}

std::string operator_of(const Json& row) {
  if (!row.contains("op"))
    throw std::invalid_argument("it has no operators; make it with gtime report --by op");
  return row.at("op").is_null() ? kNoOperator : row.at("op").get<std::string>();
}

// Returns the launches whose time is in no row.
uint64_t add_kernels(Profile& profile, const Json& report, const NameFilter& names) {
  uint64_t unknown = 0;
  double left_out_ns = 0;
  const std::set<std::string> without_kernels = graphs_without_kernels(report);
  // A replay is no launch beside its kernels' launches.
  const auto is_counted = [&](const Json& row) {
    return row.at("kind") != "graph" ||
           without_kernels.contains(row.at("mangled").get<std::string>());
  };
  uint64_t selected_replays = 0;
  for (const Json& row : report.at("kernels")) {
    const bool is_graph = row.at("kind") == "graph";
    if (is_graph && row.at("total_ns") == 0) {
      profile.split_graphs.insert(row.at("mangled").get<std::string>());
      continue;
    }
    if (is_counted(row)) profile.launches += count_at(row, "launches");
    if (!names.admits(row.at("mangled").get<std::string>())) {
      left_out_ns += number_at(row, "total_ns").value_or(0);
      continue;
    }
    // A kernel that has no time of its own is judged with its graph.
    if (is_counted(row)) profile.all.launches += count_at(row, "launches");
    add_per_step(profile.all, row, is_counted(row));
    (is_counted(row) ? profile.selected : selected_replays) +=
        count_at(row, "launches") - count_at(row, "excluded") + untimed_at(row, Reason::in_graph);
    const bool is_operator = profile.has_operators && !is_graph;
    const std::string mangled =
        (is_operator ? operator_of(row) : row.at("mangled").get<std::string>())
            .substr(0, kMaxNameBytes);
    BuildIdentity identity = build_identity(mangled);
    const KernelTimes first{clean_text(identity.name), mangled, std::move(identity.key),
                            std::move(identity.position),
                            is_graph ? WorkKind::graph : WorkKind::kernel};
    add_row(profile.kernels.try_emplace(first.name, first).first->second, row);
    if (row.at("total_ns").is_null())
      unknown += count_at(row, "sampled_out") + count_at(row, "lost");
  }
  for (const Json& row : report.at("filtered_kernels")) {
    if (is_counted(row)) profile.launches += count_at(row, "launches");
  }
  // The filters have left only graphs.
  if (profile.all.launches == 0) {
    profile.all.launches = profile.selected = selected_replays;
    profile.launches += selected_replays;
    for (const auto& [name, graph] : profile.kernels)
      profile.all.per_step.launches += graph.per_step.launches;
  }
  for (const auto& [name, kernel] : profile.kernels) {
    profile.all.has_uncounted = profile.all.has_uncounted || kernel.has_uncounted;
    profile.all.covered += kernel.covered;
    profile.all.ci95_ns += kernel.ci95_ns;
  }
  profile.all.total_ns = number_at(report, "total_ns");
  if (profile.all.total_ns)
    profile.all.total_ns = std::max(0.0, *profile.all.total_ns - left_out_ns);
  profile.all.ci95_ns =
      std::min(profile.all.ci95_ns, sampling_margin_ns(report).value_or(profile.all.ci95_ns));
  return unknown;
}

// A replay is one reading, and so has far less noise than the sum of its kernels.
void add_replays(Profile& profile, const Json& report) {
  uint64_t instrumented = 0;
  for (const Json& row : report.at("graphs")) {
    add_row(profile.replays, row);
    profile.launches_in_replays += count_at(row, "kernel_launches");
    instrumented += count_at(row, "instrumented");
  }
  if (2 * instrumented > profile.replays.launches)
    profile.replays.total_ns = profile.replays.per_step.ns = std::nullopt;
}

std::optional<double> sum_over_devices(const Json& report, const char* key) {
  std::optional<double> sum_ns;
  for (const Json& device : report.at("activity")) {
    const std::optional<double> ns = number_at(device, key);
    if (!ns) return std::nullopt;
    sum_ns = sum_ns.value_or(0) + *ns;
  }
  return sum_ns;
}

// A program may kill its workers, as Python's `with Pool()` does. That is no flaw if it ended well
// itself, and all their launches were counted.
std::optional<std::string> flaw_of_end(const Json& report) {
  const Json& exit_code = report.at("run").at("exit_code");
  if (report.at("state") == "running") return "is still running";
  if (!exit_code.is_null() && exit_code != 0)
    return fmt::format("is of a program that failed with status {}", exit_code.get<int>());
  if (const Json& signal = report.at("run").at("signal"); !signal.is_null())
    return fmt::format("is of a program that signal {} ended", signal.get<int>());
  if (report.at("complete").get<bool>()) return std::nullopt;
  const bool was_killed = report.at("state") == "killed";
  const char* cure = was_killed ? "record it with gtime-run and let every process exit, as "
                                  "close() and join() do for a Pool"
                                : "record it again";
  const auto missing = report.find("missing");
  if (missing == report.end()) return fmt::format("is incomplete; {}", cure);
  if (!missing->empty()) {
    constexpr std::string_view kPrefix = "the run is incomplete: ";
    const std::string cause = clean_text(missing->front().get<std::string>());
    return fmt::format("is incomplete: {}; {}",
                       cause.substr(cause.starts_with(kPrefix) ? kPrefix.size() : 0), cure);
  }
  if (was_killed && !report.at("ranks").is_null())
    return fmt::format("is of a job in which a process was killed; {}", cure);
  if (was_killed && !exit_code.is_null()) return std::nullopt;
  return "is incomplete: the program's end was not recorded; let gtime-run run to its end";
}

std::vector<std::string> flaws_of(const Json& report, const KernelTimes& all, uint64_t unknown) {
  std::vector<std::string> flaws;
  const Json& run = report.at("run");
  if (std::optional<std::string> flaw = flaw_of_end(report)) flaws.push_back(std::move(*flaw));
  // Where a pause or a period begins depends on the clock, and so on the speed that is to be
  // judged.
  if (const uint64_t paused = untimed_at(report, Reason::paused); paused > 0)
    flaws.push_back(fmt::format("was paused for {} of its launches", format_count(paused)));
  if (const Json& last = report.at("last"); !last.is_null() && last.at("from") != run.at("started"))
    flaws.emplace_back("lacks what --last cut off");
  if (count_at(report, "kernels_omitted") > 0) {
    flaws.emplace_back("lacks the kernels that --top cut off");
  } else if (all.covered == 0 || all.total_ns.value_or(0) == 0) {
    flaws.emplace_back("has no timed kernel");
  } else if (static_cast<double>(unknown) > kMaxUnknownShare * static_cast<double>(all.launches)) {
    flaws.push_back(fmt::format("has no time for {} of its {} launches", format_count(unknown),
                                format_count(all.launches)));
  }
  return flaws;
}

Profile profile_of(const Json& report, const Settings& filters) {
  if (!report.contains("schema")) throw std::invalid_argument("it has no key 'schema'");
  if (report.at("schema") != kReportSchema)
    throw std::invalid_argument("its schema is unknown to this gtime");
  const Json& run = report.at("run");
  Profile profile{.command = command_text(run.at("command").get<std::vector<std::string>>()),
                  .is_simulated = run.at("simulated"),
                  .has_killed_workers = report.at("state") == "killed",
                  .is_steady = report.value("steady", false),
                  .lacks_steps = report.contains("steps") && report.at("steps").is_null(),
                  .has_operators = filters.view.by.contains(Dimension::op),
                  .setup = setup_of(report, filters),
                  .steps = step_profile_of(report),
                  .times_ns = {number_at(run, "wall_ns"), sum_over_devices(report, "busy_ns"),
                               sum_over_devices(report, "idle_ns"),
                               number_at(report.at("copy_totals"), "total_ns"),
                               number_at(report, "call_total_ns"), number_at(report, "load_ns")}};
  const uint64_t unknown = add_kernels(profile, report, filters.names);
  if (filters.names.empty() && report.at("filtered_kernels").empty()) add_replays(profile, report);
  profile.outside_window = untimed_at(report, Reason::outside_window);
  profile.flaws = flaws_of(report, profile.all, unknown);
  return profile;
}

}  // namespace

Profile load_profile(const fs::path& path, const Settings& filters) {
  const auto refusal = [&](std::string_view cause) {
    constexpr size_t kLongestCause = 200;
    return std::runtime_error(
        fmt::format("{} is neither a run nor a report from gtime report --format json: {}",
                    path.native(), cause.substr(0, kLongestCause)));
  };
  try {
    Profile profile = profile_of(
        fs::is_directory(path) ? report_of_run(path, filters.view) : read_report(path), filters);
    profile.path = clean_text(path.native());
    return profile;
  } catch (const Json::exception& error) {
    const std::string_view text = error.what();
    throw refusal(text.substr(text.find("] ") + 2));
  } catch (const std::invalid_argument& error) {
    throw refusal(error.what());
  }
}

}  // namespace gtime::diff
