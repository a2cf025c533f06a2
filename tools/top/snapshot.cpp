#include "top/snapshot.hpp"

#include <algorithm>

#include "analysis/load/view.hpp"
#include "analysis/summary/summary.hpp"

namespace gtime::top {
namespace {

constexpr int64_t kUsualPeriodNs = 5'000'000'000;
// Processes write at different moments, so the last interval is known of only some.
constexpr int64_t kFlushesPerPeriod = 10;

// The worst first.
constexpr auto kStates = std::to_array<std::string_view>(
    {"fault", "hung", "died", "stopped", "running", "paused", "quiet", "finished"});

Run load_recent(const std::vector<std::filesystem::path>& folders, const Settings& settings) {
  // All that a row's recent launches need, and quick to read.
  constexpr size_t kRecentSegments = 2;
  const auto load = [&](int64_t ns) {
    return load_for_view(folders, {.last_ns = ns}, QuantileSource::unknown);
  };
  Run run = load(settings.view.last_ns.value_or(kUsualPeriodNs));
  if (!settings.view.last_ns && kFlushesPerPeriod * run.flush_ns() > kUsualPeriodNs)
    run = load(kFlushesPerPeriod * run.flush_ns());
  filter_names(run, settings);
  attribute_launches(run, settings.view.by, kRecentSegments);
  return run;
}

std::string_view state_of(const Process& process, bool has_launched) {
  const ProcessStatus& status = process.record.status;
  const auto is_fault = [](const Incident& incident) {
    return incident.kind == Incident::Kind::fault;
  };
  if (process.state == State::killed) return "died";
  if (process.is_stopped) return "stopped";
  // A program can reset its device and go on.
  if (std::ranges::any_of(status.incidents, is_fault) &&
      (process.state == State::finished || !has_launched))
    return "fault";
  if (process.state == State::finished) return "finished";
  if (std::ranges::any_of(status.incidents, &Incident::is_open_hang)) return "hung";
  return status.paused ? "paused" : has_launched ? "running" : "quiet";
}

ProcessRow row_of(const Process& process, RunRows rows, const Snapshot& snapshot) {
  Subtotal all;
  std::set<const Stream*> streams;
  uint64_t launches = 0;
  uint64_t left_out = 0;
  for (const RunRow& row : rows) {
    // A graph's self time holds that of its copies.
    const bool is_in_replay = row.is_transfer() && row.is_within_graph() &&
                              snapshot.estimator.graphs.of(row).self_share > 0;
    if (!is_in_replay) all.add(row, snapshot.estimator);
    streams.insert(row.stream);
    if (!row.is_graph() || snapshot.estimator.graphs.of(row).all_kernel_launches == 0)
      launches += row.totals->launches;
    left_out += row.untimed().filtered();
  }
  const std::optional<Times> times = all.line().times;
  const auto devices = static_cast<double>(std::max<size_t>(1, process.record.devices.size()));
  ProcessRow row{.process = &process,
                 .state = state_of(process, !rows.empty()),
                 .may_overlap = static_cast<double>(streams.size()) > devices,
                 .estimated = times && times->estimated,
                 .launches_per_s = static_cast<double>(launches) * 1e9 / snapshot.period_ns(),
                 .has_uncounted = std::ranges::any_of(
                     rows, [](const RunRow& each) { return each.totals->is_lower_bound; })};
  if (rows.empty() || (times && left_out == 0))
    row.busy = std::min(1.0, times.value_or(Times()).total_ns / devices / snapshot.period_ns());
  // A kernel that is still running has no time yet.
  if (row.state == "hung") row.busy.reset();
  return row;
}

}  // namespace

Snapshot::Snapshot(const std::vector<std::filesystem::path>& folders, const Settings& settings)
    : run(load_recent(folders, settings)),
      rows(rows_of(run, false)),
      estimator(rows),
      ranks(compare_ranks(run, rows, estimator)) {
  for (const Process& process : run.processes) {
    const auto own = std::ranges::equal_range(rows, &process, {}, &RunRow::process);
    processes.push_back(row_of(process, {own.begin(), own.end()}, *this));
  }
  std::ranges::stable_sort(processes, {}, [](const ProcessRow& row) {
    const auto badness = std::ranges::find(kStates, row.state) - kStates.begin();
    constexpr ptrdiff_t kFirstWell = 4;
    return std::tuple(row.state == "finished", std::min(badness, kFirstWell),
                      row.process->info.rank);
  });
}

std::vector<ReportLine> Snapshot::operators() const {
  std::vector<ReportLine> lines;
  for (const OriginNode& origin : summarize_origins(run, {Dimension::op})) {
    if (origin.kind != OriginNode::Kind::op || !origin.kernels.has_rows) continue;
    ReportLine& line = lines.emplace_back(origin.kernels);
    line.name = line.mangled = origin.text();
  }
  return lines;
}

std::vector<ReportLine> Snapshot::lines(bool by_rank) const {
  std::vector<ReportLine> all =
      lines_of(rows, estimator, by_rank ? std::set{Dimension::rank} : std::set<Dimension>());
  std::erase_if(all, [](const ReportLine& line) {
    return line.lacks_self_time() ||
           (line.counts.launches > 0 &&
            line.counts.untimed[Reason::name_filter] == line.counts.launches);
  });
  return all;
}

}  // namespace gtime::top
