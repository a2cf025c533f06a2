#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace gtime {

// Notices when more streams have work in flight than there are hardware queues. Some then share
// one, which a timed event holds until the kernel before it has ended.
class QueueWatch {
 public:
  explicit QueueWatch(uint32_t queues) : queues_(queues) {}

  // A span in which one stream had work in flight. Those of one stream must not overlap.
  void add(int64_t from_ns, int64_t to_ns);
  // Judges the spans since the last call, as far as they lie after it.
  void judge(int64_t now_ns);

  bool is_crowded() const { return crowded_ns_ >= kNoticeableNs; }

 private:
  static constexpr int64_t kNoticeableNs = 2'000'000;

  uint32_t queues_;
  std::vector<std::pair<int64_t, int>> changes_;
  int64_t judged_until_ns_ = 0;
  int64_t crowded_ns_ = 0;
};

}  // namespace gtime
