#pragma once

// The NVTX, ROCTx and timer ranges that the program has open. They are only kept here, as text, so
// that a process which never launches pays only for a copy of each label. All of this keeps errno.

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gtime {

inline constexpr size_t kMaxLabelBytes = 256;
inline constexpr size_t kMaxRangeDepth = 64;

struct RangeLabel {
  std::string_view domain;
  std::string_view text;
};

// Tells apart the stacks of one thread, and the ids that different interfaces give out.
using RangeScope = const void*;

// Both return the depth of the range within its scope, from 0, or -1 if there is no such range.
int push_range(RangeScope scope, RangeLabel label) noexcept;
int pop_range(RangeScope scope) noexcept;

enum class RangeReach { own_thread, other_threads_too };
// These ranges may overlap, and may end on any thread.
uint64_t new_range_id() noexcept;
void start_range(RangeScope scope, uint64_t id, RangeLabel label, RangeReach reach) noexcept;
void end_range(RangeScope scope, uint64_t id) noexcept;

// For a range whose interface could not keep its text.
void note_lost_label() noexcept;
bool has_lost_a_label() noexcept;
// To make room for a newer one.
bool has_ended_an_open_range() noexcept;

struct OpenRange {
  uint64_t serial = 0;  // unlike that of any other that a thread sees
  uint64_t starts_before = 0;
  RangeScope scope = nullptr;
  std::string domain;
  std::string text;
  int64_t began_ticks = 0;
};

// Called on the thread that ends a range, while it is still open.
constinit inline std::atomic<void (*)(const OpenRange&) noexcept> on_range_end = nullptr;

// One thread's view of the ranges that label its launches: those that it pushed, and those that it
// started or, if it started none, that other threads did.
class RangeView {
 public:
  // In the order of their opening. Valid until the next call, push or pop.
  const std::vector<const OpenRange*>& open();

 private:
  uint64_t seen_changes_ = 0;
  std::vector<OpenRange> started_;
  std::vector<const OpenRange*> open_;
};

}  // namespace gtime
