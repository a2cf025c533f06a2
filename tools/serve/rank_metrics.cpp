#include "serve/rank_metrics.hpp"

#include <algorithm>

#include "analysis/summary/grouping.hpp"
#include "analysis/summary/summary.hpp"
#include "report/labels.hpp"

namespace gtime::serve {
namespace {

// docs/reference/prometheus.md lists these. Their names and labels are a promise.
constexpr Metric kRunInfo{"gtime_run_info", "gauge", "Facts of the run; always 1."};
constexpr Metric kRunning{"gtime_run_running", "gauge", "1 while the program runs."};
constexpr Metric kMissing{"gtime_missing_ranks", "gauge",
                          "Ranks of the job that have recorded nothing."};
constexpr Metric kProcesses{"gtime_processes", "gauge", "Processes that have launched, by state."};
constexpr Metric kLastWrite{"gtime_last_write_timestamp_seconds", "gauge",
                            "When the rank last wrote to the run."};
constexpr Metric kPaused{"gtime_paused", "gauge", "1 while timing is paused."};
constexpr Metric kHung{"gtime_hung_streams", "gauge",
                       "Streams that hang now; always 0 without --hang-after."};
constexpr Metric kHangTime{"gtime_hang_duration_seconds", "gauge",
                           "How long the oldest of those has hung."};
constexpr Metric kFaulted{"gtime_faulted", "gauge", "1 if the GPU has reported a fault."};
constexpr Metric kLaunches{"gtime_launches_total", "counter",
                           "Launches of kernels, within graphs too, timed or not."};
constexpr Metric kLowerBound{"gtime_launches_lower_bound", "gauge",
                             "1 if the GPU runs parts of graphs that cannot be counted."};
constexpr Metric kUntimed{"gtime_untimed_launches_total", "counter",
                          "Launches and replays that were not timed, by reason."};
constexpr Metric kTimed{"gtime_timed_launches_total", "counter",
                        "Launches and replays that were timed, by method."};
constexpr Metric kConcurrent{
    "gtime_concurrent_seconds_total", "counter",
    "Compute time beside another stream's kernel, which may hold a wait for multiprocessors."};
constexpr Metric kCompute{
    "gtime_compute_seconds_total", "counter",
    "GPU time in all kernels but collectives, with an estimate for those not timed."};
constexpr Metric kCollectives{"gtime_collective_seconds_total", "counter",
                              "GPU time in collectives, which is mostly a wait for other ranks."};
constexpr Metric kCopies{"gtime_copies_total", "counter", "Copies and memsets."};
constexpr Metric kCopyTime{"gtime_copy_seconds_total", "counter", "Their time."};
constexpr Metric kCopyBytes{"gtime_copy_bytes_total", "counter", "Their size."};
constexpr Metric kSlowdown{"gtime_overhead_ratio", "gauge",
                           "Estimated slowdown by gtime, since the start."};
constexpr Metric kCost{"gtime_overhead_seconds_total", "counter",
                       "Estimated time that gtime has cost."};
constexpr Metric kActive{"gtime_active_seconds_total", "counter",
                         "Time in which the rank used the GPU, that cost included."};

struct Totals {
  std::array<uint64_t, 3> processes{};  // by State
  int64_t last_write_ns = 0;
  bool is_paused = false;
  bool has_faulted = false;
  uint64_t hung_streams = 0;
  double hang_ns = 0;
  Overhead overhead;
  uint64_t launches = 0;
  bool has_uncounted = false;
  ReasonCounts untimed;
  std::array<uint64_t, kMethodCount> methods{};
  SelfTimeTotal compute;
  SelfTimeTotal collectives;
  Subtotal copies;

  void add(const Process& process) {
    const ProcessStatus& status = process.record.status;
    const bool is_running = process.state == State::running;
    ++processes.at(static_cast<size_t>(process.state));
    last_write_ns = std::max(last_write_ns, status.at_unix_ns);
    is_paused = is_paused || (is_running && status.paused);
    overhead.cost_ns += status.overhead.cost_ns;
    overhead.active_ns += status.overhead.active_ns;
    for (const Incident& incident : status.incidents) {
      has_faulted = has_faulted || incident.kind == Incident::Kind::fault;
      if (!is_running || !incident.is_open_hang()) continue;
      ++hung_streams;
      hang_ns = std::max(hang_ns, gtime::hang_ns(incident, process));
    }
  }
};

std::map<RankKey, Totals> totals_by_rank(const Run& run, RunRows rows, const Estimator& estimator) {
  std::map<RankKey, Totals> ranks;
  const std::vector<bool> waits = find_collectives(rows);
  size_t at = 0;
  for (const Process& process : run.processes) {
    Totals& totals = ranks[rank_key_of(process)];
    totals.add(process);
    for (; at < rows.size() && rows[at].process == &process; ++at) {
      const RunRow& row = rows[at];
      totals.has_uncounted = totals.has_uncounted || row.totals->is_lower_bound;
      if (row.is_transfer()) {
        totals.copies.add(row, estimator);
        continue;
      }
      if (!row.is_graph() || estimator.graphs.of(row).all_kernel_launches == 0)
        totals.launches += row.totals->launches;
      totals.untimed.merge(row.totals->untimed);
      for (size_t i = 0; i < kMethodCount; ++i) totals.methods[i] += row.totals->methods[i];
      (waits[at] ? totals.collectives : totals.compute).add(row, estimator);
    }
  }
  return ranks;
}

void add_run(Exposition& out, std::string_view run_name, const Run& run, bool is_whole) {
  const std::string labels = labels_of({{"run", run_name}});
  const std::filesystem::path program = run.info.command.empty() ? "" : run.info.command.front();
  out.add(kRunInfo,
          labels_of({{"run", run_name},
                     {"id", run.info.id},
                     {"program", program.filename().native()},
                     {"version", run.info.gtime_version},
                     {"simulated", is_simulated(run) ? "true" : "false"}}),
          1);
  out.add(kRunning, labels, run.state == State::running ? 1 : 0);
  if (is_whole) out.add(kMissing, labels, static_cast<double>(list_ranks(run).missing.size()));
}

}  // namespace

RankKey rank_key_of(const Process& process) {
  return {process.info.rank, process.info.identity.host};
}

std::string rank_labels(std::string_view run_name, const RankKey& rank) {
  return labels_of({{"run", run_name},
                    {"host", rank.second},
                    {"rank", rank.first >= 0 ? std::to_string(rank.first) : ""}});
}

void RankMetrics::add(Exposition& out, std::string_view run_name, const Run& run, RunRows rows,
                      const Estimator& estimator, bool is_whole) {
  add_run(out, run_name, run, is_whole);
  for (const auto& entry : totals_by_rank(run, rows, estimator)) {
    const Totals& totals = entry.second;
    const std::string labels = rank_labels(run_name, entry.first);
    const auto add = [&](const Metric& metric, auto value, const std::string& more = "") {
      out.add(metric, labels, static_cast<double>(value), "", more.empty() ? "" : ',' + more);
    };
    const auto add_time = [&](const Metric& metric, auto ns) {
      double& highest_ns = highest_[{entry.first, &metric}];
      highest_ns = std::max(highest_ns, std::round(static_cast<double>(ns)));
      add(metric, highest_ns / 1e9);
    };
    for (const State state : {State::running, State::finished, State::killed})
      add(kProcesses, totals.processes.at(static_cast<size_t>(state)),
          labels_of({{"state", name_of(state)}}));
    add(kLastWrite, totals.last_write_ns / std::nano::den);
    add(kPaused, totals.is_paused);
    add(kHung, totals.hung_streams);
    add(kHangTime, totals.hang_ns / 1e9);
    add(kFaulted, totals.has_faulted);
    add(kLaunches, totals.launches);
    add(kLowerBound, totals.has_uncounted);
    // The usual reason and method from the start, so that a query finds their metrics.
    for (size_t i = 0; i < kReasonCount; ++i) {
      const auto reason = static_cast<Reason>(i);
      if (totals.untimed[reason] > 0 || reason == Reason::sampled_out)
        add(kUntimed, totals.untimed[reason], labels_of({{"reason", describe(reason).key}}));
    }
    for (size_t i = 0; i < kMethodCount; ++i) {
      const auto method = static_cast<Method>(i);
      if (totals.methods[i] > 0 || method == Method::event_pair)
        add(kTimed, totals.methods[i], labels_of({{"method", name_of(method).key}}));
    }
    const TimeTotal::Value compute = totals.compute.value();
    add_time(kCompute, compute.total_ns);
    add_time(kConcurrent, compute.concurrent_ns);
    add_time(kCollectives, totals.collectives.value().total_ns);
    const ReportLine copies = totals.copies.line();
    add(kCopies, copies.counts.launches);
    add_time(kCopyTime, copies.total_ns());
    add(kCopyBytes, copies.bytes);
    add(kSlowdown, slowdown_of(totals.overhead).value_or(Slowdown()).fraction);
    add_time(kCost, totals.overhead.cost_ns);
    add_time(kActive, totals.overhead.active_ns);
  }
}

}  // namespace gtime::serve
