#include "hip/graph_packets.hpp"

#include <algorithm>
#include <ranges>

namespace gtime::hip {
namespace {

// The runtime hands them out in one loop.
constexpr int64_t kCompleteAfterNs = 10'000'000;

}  // namespace

void mend_times(std::vector<ActivityRecord>& records, DispatchTime last_asked) {
  std::vector<DispatchTime> times;
  times.reserve(records.size());
  for (const ActivityRecord& record : records)
    times.push_back({static_cast<uint64_t>(record.begin_ns), static_cast<uint64_t>(record.end_ns)});
  if (times.empty()) return;
  const bool were_in_order = std::ranges::is_sorted(times, {}, &DispatchTime::begin_ns);
  std::ranges::stable_sort(times, {}, &DispatchTime::begin_ns);
  const uint64_t before_ns = times.size() > 1 ? times[times.size() - 2].begin_ns : 0;
  const bool was_cut_off = last_asked.begin_ns > 0 && last_asked.begin_ns >= before_ns &&
                           last_asked.end_ns <= times.back().begin_ns &&
                           std::ranges::count(times, last_asked) == 0;
  if (were_in_order && !was_cut_off) return;
  times.back() = was_cut_off ? last_asked : DispatchTime{times.back().begin_ns, 0};
  for (size_t i = 0; i < records.size(); ++i) {
    records[i].begin_ns = static_cast<int64_t>(times[i].begin_ns);
    records[i].end_ns = static_cast<int64_t>(times[i].end_ns);
  }
}

void GraphPackets::begin(uint64_t correlation_id, DispatchTime last_asked) {
  launches_.push_back({correlation_id, last_asked});
}

void GraphPackets::add(const ActivityRecord& record) {
  const auto newest_first = launches_ | std::views::reverse;
  const auto launch =
      std::ranges::find(newest_first, record.correlation_id, &Launch::correlation_id);
  Launch& its = launch != newest_first.end()
                    ? *launch
                    : launches_.emplace_back(Launch{record.correlation_id});
  its.records.push_back(record);
  its.unchanged_since_ns = 0;
}

void GraphPackets::take_complete(int64_t now_ns, std::vector<ActivityRecord>& records) {
  const auto is_complete = [&](const Launch& launch) {
    return now_ns - launch.unchanged_since_ns >= kCompleteAfterNs;
  };
  for (Launch& launch : launches_) {
    if (launch.unchanged_since_ns == 0) launch.unchanged_since_ns = now_ns;
    if (!is_complete(launch)) continue;
    if (needs_mending_) mend_times(launch.records, launch.last_asked);
    records.insert(records.end(), launch.records.begin(), launch.records.end());
  }
  std::erase_if(launches_, is_complete);
}

}  // namespace gtime::hip
