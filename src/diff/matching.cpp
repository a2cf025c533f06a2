#include "diff/matching.hpp"

#include <algorithm>
#include <tuple>

namespace gtime::diff {
namespace {

// The kernels of both sides that have one key.
struct SameKey {
  Kernels before;
  Kernels after;
};

void pair_equal_names(SameKey& group, const Profile& after, KernelPairs& pairs) {
  std::set<const KernelTimes*> paired;
  for (const KernelTimes* kernel : group.before) {
    const auto found = after.kernels.find(kernel->name);
    if (found == after.kernels.end() || found->second.key != kernel->key) continue;
    pairs.emplace_back(kernel, &found->second);
    paired.insert({kernel, &found->second});
  }
  for (Kernels* side : {&group.before, &group.after})
    std::erase_if(*side, [&](const KernelTimes* kernel) { return paired.contains(kernel); });
}

// Ids have no order, so kernels that differ only in those go by their launches and their times.
void pair_in_order(SameKey& group, KernelPairs& pairs) {
  if (group.before.size() != group.after.size()) return;
  for (Kernels* side : {&group.before, &group.after}) {
    std::ranges::stable_sort(*side, {}, [](const KernelTimes* kernel) {
      return std::tie(kernel->position, kernel->launches, kernel->total_ns);
    });
  }
  for (size_t i = 0; i < group.before.size(); ++i)
    pairs.emplace_back(group.before[i], group.after[i]);
  group = {};
}

}  // namespace

Matching match_kernels(const Profile& before, const Profile& after) {
  std::map<std::string_view, SameKey> groups;
  for (const auto& [name, kernel] : before.kernels) groups[kernel.key].before.push_back(&kernel);
  for (const auto& [name, kernel] : after.kernels) groups[kernel.key].after.push_back(&kernel);
  Matching matching;
  for (auto& [key, group] : groups) {
    // When lines shift, one region can get the very name that another had.
    const auto is_renumbered = [&](const KernelTimes* kernel) {
      return !kernel->position.empty() && !after.kernels.contains(kernel->name);
    };
    if (std::ranges::any_of(group.before, is_renumbered)) pair_in_order(group, matching.pairs);
    pair_equal_names(group, after, matching.pairs);
    pair_in_order(group, matching.pairs);
    matching.removed.insert(matching.removed.end(), group.before.begin(), group.before.end());
    matching.added.insert(matching.added.end(), group.after.begin(), group.after.end());
  }
  for (const auto& [one, other] : pair_replacements(matching.removed, matching.added)) {
    matching.pairs.emplace_back(one, other);
    std::erase(matching.removed, one);
    std::erase(matching.added, other);
  }
  return matching;
}

}  // namespace gtime::diff
