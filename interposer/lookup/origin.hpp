#pragma once

#include <array>
#include <bit>
#include <optional>
#include <unordered_map>

#include "ranges/open_ranges.hpp"
#include "ranges/origin_changes.hpp"
#include "ranges/range_tree.hpp"
#include "ranges/window.hpp"
#include "results/id_registry.hpp"
#include "stacks/thread_stacks.hpp"
#include "startup/attachment.hpp"

namespace gtime {

// Where in the program a launch is made: the innermost open range, the call stack and the library
// call. It is part of one word, since every launch looks it up.
struct Origin {
  static constexpr uint32_t kBits = 45;
  static constexpr uint32_t kRangeMask = (1U << 15) - 1;
  static constexpr uint32_t kStackMask = (1U << 14) - 1;

  enum Exclusion : uint64_t { kIncluded, kOutsideRange, kOutsideWindow, kPaused };

  // These three are 0 for a launch that is left out.
  uint64_t range : 15 = 0;
  uint64_t stack : 14 = 0;
  uint64_t call : CallMark::kBits = 0;
  Exclusion excluded : 2 = kIncluded;
  uint64_t unused : 64 - kBits = 0;

  uint64_t bits() const { return std::bit_cast<uint64_t>(*this); }
  Origin without_call() const { return {.range = range, .stack = stack, .excluded = excluded}; }
  bool is_off() const { return excluded >= kOutsideWindow; }
  std::optional<Reason> exclusion() const {
    if (excluded == kIncluded) return std::nullopt;
    if (excluded == kPaused) return Reason::paused;
    return excluded == kOutsideRange ? Reason::outside_range : Reason::outside_window;
  }
};

// Which recording of gtime attach a thread's launches go into.
struct Recording {
  uint32_t changes = 0;  // as in Attachment
  uint32_t row_tag = 0;  // 0 for none
  bool operator==(const Recording&) const = default;
};

// Works out the origins of one thread's launches.
class OriginFinder {
 public:
  struct RecentCall {
    uint64_t hash = 0;
    uint32_t id = 0;
  };

  OriginFinder(const Startup& startup, RangeTree& tree, StackTable& stacks, IdRegistry& ids);

  // Whether the last origin is still the thread's. Otherwise call update().
  bool is_up_to_date() const { return OriginChanges::now() == valid_at_; }
  void update();
  // Without its library call.
  Origin last() const { return origin_; }
  Recording recording() const { return recording_; }
  // For the next launch within the call.
  CallMark mark_of(OpenCall& call);
  // Where that leaves the call's id, until another takes the place.
  RecentCall& recent_call(const OpenCall& call) {
    return recent_calls_[call.hash % recent_calls_.size()];
  }
  // As of the last update.
  uint32_t range_visits() const { return visits_.bits; }
  // 0 without --stacks.
  uint32_t current_stack();
  // With or without it, as ThreadStacks::identify_briefly.
  uint32_t brief_stack(uintptr_t base) { return fresh_stacks().identify_briefly(base); }
  // As ThreadStacks::identify_safely, which finds a framework's operators too.
  uint32_t safe_stack(uintptr_t base) { return fresh_stacks().identify_safely(base); }
  const PythonStack* python() { return fresh_stacks().python(); }
  // The id of a range that is about to end. 0 if --range leaves it out, or there is no room for it.
  uint32_t id_of(const OpenRange& ending);
  // Return addresses may then come to mean something else.
  static void note_library_unload() { ++library_unloads_; }

 private:
  static constexpr uint64_t kNever = UINT64_MAX;
  static constinit inline std::atomic<uint64_t> library_unloads_ = 0;

  struct Step {
    uint64_t serial = 0;
    RangeTree::Node node;
    bool has_launch = false;
  };

  // Whether the process's own run or an attached one wants the launches now. It sets `recording_`.
  Window::State find_window();
  RangeTree::Node current_range();
  // Makes `range` the path's step at `depth`. False if it is new, has no launch and finds no room.
  bool follow(size_t depth, const OpenRange& range, bool has_launch);
  ThreadStacks& fresh_stacks();

  uint64_t valid_at_ = kNever;
  Origin origin_;
  RangeVisits visits_;
  Recording recording_;
  const Startup& startup_;
  RangeTree& tree_;
  IdRegistry& ids_;
  RangeView ranges_;
  std::vector<Step> path_;
  std::unordered_map<std::string, RangeTree::Node> nodes_;
  std::string key_;
  std::unordered_map<uint64_t, uint32_t> calls_;  // by their hashes
  ThreadStacks stacks_;
  uint64_t seen_unloads_ = 0;
  std::array<RecentCall, 256> recent_calls_{};
};

}  // namespace gtime
