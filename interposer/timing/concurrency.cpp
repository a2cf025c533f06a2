#include "timing/concurrency.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

namespace gtime {
namespace {

constexpr size_t kRecentKernels = 256;
// Readings of different streams agree on the time to about this.
constexpr int64_t kToleranceNs = 1'000;

int64_t end_ns_of(const TimelineEntry& entry) { return entry.start_ns + entry.duration_ns; }

}  // namespace

void Concurrency::evaluate(PollResult& polled) {
  std::ranges::stable_sort(
      added_, {}, [&](const Work& work) { return end_ns_of(polled.timed[work.timed].entry); });
  for (const Work& work : added_) {
    const uint32_t weight = polled.timed[work.timed].weight;
    TimelineEntry& entry = polled.timed[work.timed].entry;
    const int64_t end_ns = end_ns_of(entry);
    if (work.blocks > 0) {
      if (work.has_unseen_company)
        polled.concurrent.push_back({entry.row, weight * entry.duration_ns});
      add_kernel({.stream_uid = work.stream_uid,
                  .row = entry.row,
                  .weight = weight,
                  .start_ns = entry.start_ns,
                  .end_ns = end_ns,
                  .blocks = work.blocks,
                  .is_marked = work.has_unseen_company},
                 polled);
    } else if (work.engine == CopyEngine::to_device || work.engine == CopyEngine::to_host) {
      // An engine moves one copy at a time.
      int64_t& free_ns = engine_free_ns_[static_cast<size_t>(work.engine)];
      if (free_ns + kToleranceNs < end_ns) entry.start_ns = std::max(entry.start_ns, free_ns);
      entry.duration_ns = end_ns - entry.start_ns;
      free_ns = std::max(free_ns, end_ns);
    }
  }
  added_.clear();
}

void Concurrency::add_kernel(Kernel kernel, PollResult& polled) {
  for (Kernel& other : recent_ | std::views::reverse) {
    if (other.end_ns <= kernel.start_ns) break;
    if (other.stream_uid == kernel.stream_uid) continue;
    meet(kernel, other, polled);
    meet(other, kernel, polled);
  }
  if (recent_.size() == kRecentKernels) recent_.pop_front();
  recent_.push_back(kernel);
}

void Concurrency::meet(Kernel& kernel, const Kernel& other, PollResult& polled) const {
  const bool was_running = other.start_ns <= kernel.start_ns + kToleranceNs &&
                           other.end_ns > kernel.start_ns + kToleranceNs;
  if (!was_running) return;
  kernel.other_blocks += other.blocks;
  if (kernel.other_blocks < multiprocessors_) return;
  const int64_t from_ns = std::max(kernel.start_ns, kernel.waited_until_ns);
  kernel.waited_until_ns = std::max(from_ns, std::min(other.end_ns, kernel.end_ns));
  const int64_t duration_ns =
      std::exchange(kernel.is_marked, true) ? 0 : kernel.end_ns - kernel.start_ns;
  polled.concurrent.push_back({kernel.row, kernel.weight * duration_ns,
                               kernel.weight * (kernel.waited_until_ns - from_ns)});
}

}  // namespace gtime
