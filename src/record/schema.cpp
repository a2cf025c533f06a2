#include "record/schema.hpp"

namespace gtime {
namespace {

constexpr std::array<ReasonInfo, kReasonCount> kReasons = {{
    {"name_filter", true, "left out by --include or --exclude"},
    {"device_filter", true, "left out by --devices"},
    {"warm_up", true, "left out by --skip"},
    {"max_timed", true, "left out by --max-timed"},
    {"pool_empty", false, "every event pair was in use; raise --pool-size", true},
    {"event_failed", false, "the driver refused an event call", true},
    {"shared_stream", false, "another thread launched on the stream at the same moment", true},
    {"stalled", false, "the launching thread was held up until after the kernel had ended", true},
    {"multi_device", false, "multi-device launches are only counted"},
    {"fault", false, "the GPU reported an error"},
    {"context_destroyed", false, "the context was destroyed first"},
    {"unfinished_at_exit", false, "not finished when the process exited"},
    {"abrupt_end", false, "the process ended abruptly"},
}};

uint64_t sum_of(const ReasonCounts& untimed, bool excluded) {
  uint64_t sum = 0;
  for (size_t i = 0; i < kReasonCount; ++i) {
    if (kReasons[i].excluded == excluded) sum += untimed.counts[i];
  }
  return sum;
}

}  // namespace

const ReasonInfo& describe(Reason reason) { return kReasons[static_cast<size_t>(reason)]; }

void ReasonCounts::merge(const ReasonCounts& other) {
  for (size_t i = 0; i < kReasonCount; ++i) counts[i] += other.counts[i];
}

uint64_t ReasonCounts::excluded() const { return sum_of(*this, true); }

uint64_t ReasonCounts::lost() const { return sum_of(*this, false); }

std::vector<Reason> ReasonCounts::reasons() const {
  std::vector<Reason> present;
  for (size_t i = 0; i < kReasonCount; ++i) {
    if (counts[i] > 0) present.push_back(static_cast<Reason>(i));
  }
  return present;
}

void RowTotals::merge(const RowTotals& other) {
  launches += other.launches;
  untimed.merge(other.untimed);
  times.merge(other.times);
  activity.merge(other.activity);
}

}  // namespace gtime
