#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace gtime {

// Notices when more streams have work in flight than the GPU has hardware queues. Some then share a
// queue, which a timed event blocks until the kernel before it has ended.
class OversubscriptionDetector {
 public:
  explicit OversubscriptionDetector(uint32_t queues) : queues_(queues) {}

  // A span in which one stream had work in flight. Those of one stream must not overlap.
  void add(int64_t from_ns, int64_t to_ns);
  // Counts the spans since the last call, as far as they lie after it.
  void evaluate(int64_t now_ns);

  bool is_oversubscribed() const { return oversubscribed_ns_ >= kNoticeableNs; }

 private:
  static constexpr int64_t kNoticeableNs = 2'000'000;

  uint32_t queues_;
  std::vector<std::pair<int64_t, int>> changes_;
  int64_t evaluated_until_ns_ = 0;
  int64_t oversubscribed_ns_ = 0;
};

}  // namespace gtime
