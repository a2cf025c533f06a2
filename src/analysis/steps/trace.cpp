#include "analysis/steps/trace.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "names/kernel_kinds.hpp"

namespace gtime {
namespace {

// The shim gives out fewer.
constexpr uint32_t kMaxRowId = 1 << 20;
// Calls and timeline entries get their times from one counter, converted at different moments.
constexpr int64_t kClockErrorNs = 300;
// Ten years. Differences and sums of later times could overflow.
constexpr int64_t kLatestNs = int64_t{1} << 58;

bool is_sound(int64_t ns) { return ns >= 0 && ns < kLatestNs; }

std::vector<RowFacts> facts_of_rows(const ProcessRecord& record) {
  // A row without readings gets those of its shape and size, or else of its kernel.
  using Kind = std::pair<uint32_t, uint32_t>;
  std::map<Kind, MeanAndMax> by_kernel;
  std::map<std::tuple<Kind, Shape, uint32_t>, MeanAndMax> by_size;
  const auto pools_of = [&](const Row& row) {
    const Kind kind(row.kernel, row.graph);
    return std::array{&by_size[{kind, row.shape, row.call}], &by_kernel[kind]};
  };
  for (const auto& [id, totals] : record.totals) {
    const Row* row = find_by_id(record.rows, id);
    if (row == nullptr) continue;
    for (MeanAndMax* pool : pools_of(*row))
      pool->merge({totals.times.weight, static_cast<double>(totals.times.sum_ns)});
  }
  std::vector<RowFacts> rows;
  for (const auto& [id, row] : record.rows) {
    const Kernel* kernel = find_by_id(record.kernels, row.kernel);
    if (id > kMaxRowId || kernel == nullptr) continue;
    rows.resize(id + 1);
    RowFacts& facts = rows.back() = {.row = &row, .kernel = row.graph == 0 ? kernel : nullptr};
    if (is_transfer(kernel->kind)) {
      facts.work = kernel->uses_device() ? WorkClass::copy : WorkClass::on_host;
    } else {
      facts.work =
          is_collective(kernel->mangled.text()) ? WorkClass::collective : WorkClass::kernel;
    }
    const RowTotals* totals = find_by_id(record.totals, id);
    if (totals != nullptr && totals->times.weight > 0) facts.mean_ns = totals->times.mean_ns();
    for (const MeanAndMax* pool : pools_of(row)) {
      if (!facts.mean_ns && pool->weight > 0) facts.mean_ns = pool->mean_ns();
    }
    if (facts.mean_ns > static_cast<double>(kLatestNs >> 20)) facts.mean_ns.reset();
  }
  return rows;
}

bool is_direct(const Trace& trace, uint32_t row) {
  return row < trace.rows.size() && trace.rows[row].kernel != nullptr;
}

// Returns from when on the calls are whole.
int64_t add_calls(Trace& trace, const TraceFiles& files, const TraceLimit& limit) {
  int64_t from_ns = limit.from_ns;
  int64_t earliest_ns = INT64_MAX;
  const auto add = [&](const HostCall& call) {
    if (!is_sound(call.start_ns) || !is_sound(call.duration_ns)) return;
    if (is_launch(call.kind)) earliest_ns = std::min(earliest_ns, call.start_ns);
    if (call.start_ns < from_ns || (is_launch(call.kind) && !is_direct(trace, call.id))) return;
    if (is_launch(call.kind)) {
      trace.launches.push_back({.call_ns = call.start_ns,
                                .row = call.id,
                                .thread = call.thread,
                                .stream = call.stream,
                                .depth = call.depth});
    }
    if (call.kind != CallKind::launch || call.stack != 0) trace.calls.push_back(call);
  };
  for (const std::filesystem::path& segment : files.calls | std::views::reverse) {
    read_calls(segment, add);
    if (earliest_ns < from_ns) return from_ns;
    if (trace.launches.size() + trace.calls.size() >= limit.calls) break;
  }
  return earliest_ns != INT64_MAX ? earliest_ns : from_ns;
}

void sort_by_call(std::vector<TracedLaunch>& launches) {
  if (!std::ranges::is_sorted(launches, {}, &TracedLaunch::call_ns))
    std::ranges::stable_sort(launches, {}, &TracedLaunch::call_ns);
}

// An entry has the time of the driver's call, which comes after the hook's and its start marker.
TracedLaunch* find_call(std::span<TracedLaunch> launches, const TimelineEntry& entry) {
  constexpr ptrdiff_t kMostOfOtherThreads = 4096;
  const auto end = std::ranges::upper_bound(launches, entry.call_start_ns + kClockErrorNs, {},
                                            &TracedLaunch::call_ns);
  for (auto next = end; next != launches.begin() && end - next < kMostOfOtherThreads;) {
    TracedLaunch& launch = *--next;
    if (launch.thread != entry.thread) continue;
    if (launch.row == entry.row && launch.placed != TracedLaunch::Placed::timed) return &launch;
    if (launch.call_ns < entry.call_start_ns - kClockErrorNs) break;
  }
  return nullptr;
}

// An entry whose call was lost, as at a sudden end, stands for that call too.
void add_timeline(Trace& trace, const TraceFiles& files, int64_t from_ns, size_t max_launches) {
  std::vector<TracedLaunch> without_call;
  for (const std::filesystem::path& segment : files.timeline | std::views::reverse) {
    bool has_older = false;
    bool has_recent = false;
    read_segment(segment, [&](const TimelineEntry& entry) {
      if (!is_sound(entry.call_start_ns) || !is_sound(entry.start_ns) || !is_sound(entry.call_ns) ||
          !is_sound(entry.duration_ns) || !is_direct(trace, entry.row))
        return;
      (entry.call_start_ns < from_ns ? has_older : has_recent) = true;
      if (entry.call_start_ns < from_ns) return;
      TracedLaunch* launch = find_call(trace.launches, entry);
      if (launch == nullptr) {
        launch =
            &without_call.emplace_back(TracedLaunch{.call_ns = entry.call_start_ns,
                                                    .row = entry.row,
                                                    .thread = entry.thread,
                                                    .stream = static_cast<uint16_t>(entry.stream)});
      }
      launch->gpu = {entry.start_ns, entry.start_ns + entry.duration_ns};
      launch->call_length_ns = static_cast<int32_t>(
          std::clamp<int64_t>(entry.call_start_ns - launch->call_ns + entry.call_ns, 0, INT32_MAX));
      launch->placed = TracedLaunch::Placed::timed;
    });
    if ((has_older && !has_recent) || without_call.size() >= max_launches) break;
  }
  trace.launches.insert(trace.launches.end(), without_call.begin(), without_call.end());
  sort_by_call(trace.launches);
}

// Without calls, as in a run of format 1, an untimed launch would look like idle time.
bool has_nearly_all_timed(const Trace& trace, const ProcessRecord& record) {
  double launches = 0;
  double timed = 0;
  for (const auto& [id, totals] : record.totals) {
    if (!is_direct(trace, id)) continue;
    launches += static_cast<double>(totals.launches_in_window());
    timed += static_cast<double>(totals.times.count);
  }
  constexpr double kLeastTimed = 0.98;
  return timed >= kLeastTimed * launches;
}

void mark_first_launches(Trace& trace) {
  std::vector<bool> seen_rows(trace.rows.size());
  std::set<std::pair<uint32_t, uint32_t>> seen_functions;
  for (TracedLaunch& launch : trace.launches) {
    if (seen_rows[launch.row]) continue;
    seen_rows[launch.row] = true;
    const Row& row = *trace.facts(launch).row;
    launch.is_first = seen_functions.emplace(row.kernel, row.variant).second;
  }
}

}  // namespace

std::span<const HostCall> Trace::calls_in(int64_t from_ns, int64_t to_ns) const {
  const auto first = std::ranges::lower_bound(calls, from_ns, {}, &HostCall::start_ns);
  return {first, std::ranges::lower_bound(first, calls.end(), to_ns, {}, &HostCall::start_ns)};
}

Trace load_trace(const ProcessRecord& record, const TraceFiles& files, const TraceLimit& limit) {
  Trace trace{.rows = facts_of_rows(record)};
  if (files.calls.empty() && !has_nearly_all_timed(trace, record)) return trace;
  const int64_t from_ns = add_calls(trace, files, limit);
  sort_by_call(trace.launches);
  std::ranges::stable_sort(trace.calls, {}, &HostCall::start_ns);
  add_timeline(trace, files, from_ns, limit.calls);
  // The session starts within the first launch's call, which may go on to load code.
  constexpr int64_t kFirstCallNs = 1'000'000'000;
  trace.has_start =
      record.info && !trace.launches.empty() &&
      trace.launches.front().call_ns <= record.info->started_monotonic_ns + kFirstCallNs;
  mark_first_launches(trace);
  place_untimed_launches(trace);
  add_implied_waits(trace);
  return trace;
}

}  // namespace gtime
