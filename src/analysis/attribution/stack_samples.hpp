#pragma once

#include <set>

#include "analysis/attribution/attribution.hpp"

namespace gtime {

// Launches that most likely come from the same places: of one row, after the same row, and at the
// same depth of the stack.
struct LaunchContext {
  uint32_t row = 0;
  uint32_t previous = 0;  // on that thread
  uint8_t depth = 0;
  bool is_of_autograd_thread = false;

  auto operator<=>(const LaunchContext&) const = default;  // NOLINT(modernize-use-nullptr)
};

// The launches in a process's trace, and the stacks that were taken of them. Stacks are taken
// unevenly, so each weighs as much as the launches of its context that are nearest to it.
class StackSamples {
 public:
  using Counts = std::map<uint16_t, double>;  // by stack

  StackSamples(const ProcessRecord& record, const std::vector<std::filesystem::path>& calls,
               const IsShown& is_shown);

  const std::map<LaunchContext, double>& launches() const { return launches_; }
  bool is_autograd_thread(int32_t thread) const { return autograd_threads_.contains(thread); }
  // Its own samples, or else those of the launches that are most like it. Without any, stack 0.
  Counts stacks_of(const LaunchContext& context) const;

 private:
  // The first number tells how alike they are, from 0 for the same context.
  using Likeness = std::tuple<int, uint32_t, uint32_t, uint8_t, bool>;

  std::array<Likeness, 7> likenesses_of(const LaunchContext& context) const;

  const ProcessRecord& record_;
  std::set<int32_t> autograd_threads_;
  std::map<LaunchContext, double> launches_;
  std::map<Likeness, Counts> samples_;
};

template <class Key>
std::map<Key, double> as_shares(std::map<Key, double> counts) {
  double all = 0;
  for (const auto& [key, count] : counts) all += count;
  for (auto& [key, count] : counts) count /= all;
  return counts;
}

// The key with the largest value, of a map that has any.
template <class Key>
const Key& most_common(const std::map<Key, double>& counts) {
  return std::ranges::max_element(counts, {}, [](const auto& each) { return each.second; })->first;
}

}  // namespace gtime
