#include "correction/node_correction.hpp"

#include <algorithm>

namespace gtime {
namespace {

// All as seen against CUPTI on H100s and H200s with driver 580.
constexpr int64_t kKernelErrorNs = 300;
constexpr int64_t kOverlappedPercent = 60;
// A stamp that is launched early still takes twice the excess and this much to be ready.
constexpr int64_t kStampReadyNs = 300;
// For the way to a copy engine and back. It varies by half.
constexpr int64_t kEngineBetweenEventsNs = 3'700;
constexpr int64_t kEngineBetweenStampsNs = 9'500;
// A small memset is no kernel, and so leaves the chain of kernels too.
constexpr uint64_t kSmallMemsetBytes = 4096;
constexpr int64_t kSmallMemsetNs = 1'800;

int64_t detour_ns(const NodeReading& reading) {
  const Launch& transfer = *reading.transfer;
  if (transfer.engine != CopyEngine::none)
    return reading.has_events ? kEngineBetweenEventsNs : kEngineBetweenStampsNs;
  const bool is_small_memset =
      transfer.kind == WorkKind::memset && transfer.bytes < kSmallMemsetBytes;
  return is_small_memset && !reading.has_events ? kSmallMemsetNs : 0;
}

}  // namespace

NodeTime correct_node(const NodeReading& reading, const NodeExcess& excess,
                      const AssumedCosts& costs) {
  int64_t excess_ns = reading.has_events ? excess.events_ns : excess.stamps_ns;
  int64_t error_ns = kKernelErrorNs;
  if (reading.overlaps_launch) {
    excess_ns = excess_ns * kOverlappedPercent / 100;
    // The kernel may have ended long before.
    if (reading.raw_ns < 2 * excess.stamps_ns + kStampReadyNs) error_ns += excess_ns;
  }
  if (reading.transfer != nullptr) {
    excess_ns += detour_ns(reading);
    error_ns += detour_ns(reading) / 2;
  }
  const int64_t duration_ns = std::max(costs.shortest_ns, reading.raw_ns - excess_ns);
  return {duration_ns, error_ns + duration_ns / 100};
}

}  // namespace gtime
