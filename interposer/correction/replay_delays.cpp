#include "correction/replay_delays.hpp"

#include <algorithm>

namespace gtime {
namespace {

// A first launch uploads the graph, which takes about 1 ms for 1,000 nodes. A larger graph
// also has more left to do after its call.
constexpr int64_t kUsualUploadLimitNs = 2'500'000;
constexpr int64_t kLargeUploadLimitNs = 10'000'000;
// Cold caches add up to this much to a later call, and can make its own work some times slower.
constexpr int64_t kColdCallNs = 250'000;
constexpr int64_t kUsualCallsPerDelay = 4;
// A smaller share of a reading is within its error.
constexpr int64_t kDurationsPerDelay = 64;

}  // namespace

int64_t ReplayDelays::Calls::longest_usual_ns(int64_t upload_ns) const {
  if (count == 0) return upload_ns;
  auto sorted_ns = latest_ns;
  const size_t known = std::min<uint64_t>(count, sorted_ns.size());
  std::ranges::sort(sorted_ns, std::greater());
  const int64_t limit_ns = kColdCallNs + kUsualCallsPerDelay * sorted_ns[known / 2];
  // The only one may have been delayed itself.
  return count == 1 ? std::min(limit_ns, upload_ns) : limit_ns;
}

bool ReplayDelays::holds_delay(uint32_t row, const HostTimestamps& host,
                               const Execution& execution) {
  Calls& calls = rows_[row];
  const int64_t left_ns = execution.start_ns + execution.duration_ns - host.after_call;
  const int64_t upload_ns = std::clamp(2 * left_ns, kUsualUploadLimitNs, kLargeUploadLimitNs);
  const int64_t limit_ns =
      std::max(calls.longest_usual_ns(upload_ns), execution.duration_ns / kDurationsPerDelay);
  // Delayed ones too, or a graph whose calls have grown long for good would never be timed again.
  calls.latest_ns[calls.count++ % calls.latest_ns.size()] = host.call_ns();
  // While earlier work still ran, a delay did no harm.
  return host.after_call - execution.start_ns > limit_ns;
}

}  // namespace gtime
