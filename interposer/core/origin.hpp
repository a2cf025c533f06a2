#pragma once

#include <bit>
#include <optional>
#include <unordered_map>

#include "context/changes.hpp"
#include "context/open_ranges.hpp"
#include "context/thread_stacks.hpp"
#include "core/range_tree.hpp"

namespace gtime {

class Session;

// Where in the program a launch is made. It is one word, since every launch looks it up.
struct Origin {
  static constexpr uint32_t kIdMask = (1U << 15) - 1;

  enum LeftOut : uint32_t { kNot, kOutsideRange, kOutsideWindow, kPaused };

  // Both are 0 for a launch that is left out.
  uint32_t range : 15 = 0;
  uint32_t stack : 15 = 0;
  LeftOut left_out : 2 = kNot;

  uint32_t bits() const { return std::bit_cast<uint32_t>(*this); }
  std::optional<Reason> exclusion() const {
    if (left_out == kNot) return std::nullopt;
    if (left_out == kPaused) return Reason::paused;
    return left_out == kOutsideRange ? Reason::outside_range : Reason::outside_window;
  }
};

// Works out the origins of one thread's launches. Both functions keep errno.
class OriginFinder {
 public:
  explicit OriginFinder(Session& session);

  [[gnu::always_inline]] Origin current() {
    return ContextChanges::now() == valid_at_ ? origin_ : find();
  }
  // As of the last call of `current`.
  uint32_t range_visits() const { return visits_.bits; }
  // 0 without --stacks.
  uint32_t current_stack();
  // Return addresses may then come to mean something else.
  static void note_library_unload() { ++library_unloads_; }

 private:
  static constexpr uint64_t kNever = UINT64_MAX;
  static constinit inline std::atomic<uint64_t> library_unloads_ = 0;

  struct Step {
    uint64_t serial = 0;
    RangeTree::Place place;
  };

  Origin find() noexcept;
  RangeTree::Place current_range();
  RangeTree::Place enter(RangeTree::Place parent, const OpenRange& range);

  uint64_t valid_at_ = kNever;
  Origin origin_;
  RangeVisits visits_;
  Session& session_;
  RangeView ranges_;
  std::vector<Step> path_;
  std::unordered_map<std::string, RangeTree::Place> places_;
  std::string key_;
  std::optional<ThreadStacks> stacks_;
  uint64_t seen_unloads_ = 0;
};

}  // namespace gtime
