#include <algorithm>
#include <cmath>

#include "analysis/load/row_cut.hpp"
#include "analysis/load/view.hpp"

namespace gtime {
namespace {

using Bucket = TimeSeries::Bucket;

constexpr int64_t kSecondNs = std::nano::den;

int64_t end_of(const Run& run) {
  int64_t heard_ns = 0;
  bool is_launching = false;
  for (const Process& process : run.processes) {
    heard_ns = std::max(heard_ns, process.record.status.at_unix_ns);
    is_launching = is_launching || (process.state == State::running && !process.is_stopped);
  }
  return is_launching ? heard_ns : std::max(heard_ns, run.info.started_unix_ns + run.wall_ns);
}

// A bucket cannot be split, and taking it whole would take what the user asked to leave out.
uint64_t first_clean_cut(const Run& run, uint64_t from_s) {
  // Buckets are nested or apart, so the widest of those across the cut ends where none is.
  uint64_t cut_s = from_s;
  for (const Process& process : run.processes) {
    for (const auto& [id, totals] : process.record.totals) {
      for (const Bucket& bucket : totals.activity.buckets) {
        if (bucket.start_s < from_s) cut_s = std::max(cut_s, bucket.end_s());
      }
    }
  }
  return cut_s;
}

std::map<uint32_t, RowEntries> entries_in(const UnixPeriod& period, const Process& process,
                                          const std::vector<std::filesystem::path>& segments) {
  std::map<uint32_t, RowEntries> by_row;
  const auto real = [](int64_t ns) { return static_cast<double>(ns); };
  const double offset_ns =
      real(process.info.started_unix_ns) - real(process.info.started_monotonic_ns);
  // The newest first, until one has nothing of the period.
  for (const std::filesystem::path& segment : std::vector(segments.rbegin(), segments.rend())) {
    bool has_any = false;
    bool has_recent = false;
    read_segment(segment, [&](const TimelineEntry& entry) {
      const double ended_ns = real(entry.start_ns) + real(entry.duration_ns) + offset_ns;
      has_any = true;
      if (ended_ns < real(period.from_ns) || entry.duration_ns < 0 || entry.raw_ns < 0) return;
      has_recent = true;
      if (ended_ns > real(process.record.status.at_unix_ns)) return;
      by_row[entry.row].add(entry);
    });
    if (has_any && !has_recent) break;
  }
  return by_row;
}

// `in_period` is the share of the counts in its buckets that belong to the period.
void cut_row(Process& process, uint32_t id, uint64_t from_s, const RowEntries* entries,
             double in_period) {
  const RowTotals& whole = process.record.totals[id];
  Bucket sums;
  Bucket earlier;
  for (const Bucket& bucket : whole.activity.buckets) {
    if (bucket.start_s >= from_s) sums.add_counts(bucket);
    if (bucket.start_s < from_s && bucket.weight > 0) earlier = bucket;
  }
  if (sums.launches == whole.launches && sums.timed == whole.times.count) return;
  for (uint64_t* count : {&sums.launches, &sums.excluded, &sums.bytes})
    *count = std::llround(in_period * static_cast<double>(*count));

  cut_row_to(process, id, sums, earlier, entries);
}

// A count reaches its bucket only with the next write, and a reading at once. So the replays of a
// graph are cut more exactly than its kernels, and tell how many of those came before the period.
void cut_rows(Process& process, uint64_t from_s, const std::map<uint32_t, RowEntries>& entries) {
  struct Replays {
    double in_buckets = 0;
    double in_period = 0;
  };
  std::map<uint32_t, Replays> by_kernel;
  for (const bool is_in_graph : {false, true}) {
    for (const auto& [id, totals] : process.record.totals) {
      const Row* row = find_by_id(process.record.rows, id);
      if ((row != nullptr && row->graph != 0) != is_in_graph) continue;
      Replays& replays = by_kernel[row == nullptr ? 0 : is_in_graph ? row->graph : row->kernel];
      if (is_in_graph) {
        const double share = replays.in_buckets > 0 ? replays.in_period / replays.in_buckets : 1;
        cut_row(process, id, from_s, find_by_id(entries, id), share);
        continue;
      }
      for (const Bucket& bucket : totals.activity.buckets)
        replays.in_buckets += bucket.start_s >= from_s ? static_cast<double>(bucket.launches) : 0;
      cut_row(process, id, from_s, find_by_id(entries, id), 1);
      replays.in_period += static_cast<double>(totals.launches);
    }
  }
}

}  // namespace

UnixPeriod last_period_of(const Run& run, int64_t ns) {
  const int64_t to_ns = end_of(run);
  if (to_ns - ns <= run.info.started_unix_ns) return {run.info.started_unix_ns, to_ns};
  const uint64_t from_s = first_clean_cut(run, (to_ns - ns + kSecondNs / 2) / kSecondNs);
  return {static_cast<int64_t>(std::min<uint64_t>(from_s, to_ns / kSecondNs + 1)) * kSecondNs,
          to_ns};
}

void keep_last(Run& run, QuantileSource quantiles) {
  const uint64_t from_s = run.last->from_ns / kSecondNs;
  run.last->from_ns = std::min(run.last->from_ns, run.last->to_ns / kSecondNs * kSecondNs);
  SegmentsByProcess segments =
      quantiles == QuantileSource::from_timeline ? run.segments() : SegmentsByProcess();
  for (Process& process : run.processes) {
    const auto entries = entries_in(*run.last, process, segments[process.record.file.stem()]);
    cut_totals(process, [&] { cut_rows(process, from_s, entries); });
  }
}

}  // namespace gtime
