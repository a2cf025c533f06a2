// Finds the kernels that took the place of others between two builds, by their names and counts.

#include <algorithm>
#include <set>
#include <utility>

#include "diff/matching.hpp"
#include "names/shown_name.hpp"
#include "names/text.hpp"

namespace gtime::diff {
namespace {

constexpr size_t kMaxPaired = 300;
constexpr double kMinLikeness = 0.5;
// A library that picks another kernel for the same work calls it as often, under a name that may
// have only a word in common.
constexpr double kLikenessOfEqualCounts = 0.45;

using Words = std::set<std::string>;

// Runs of letters, and runs of digits.
Words words_of(std::string_view mangled) {
  const std::string text = lowercase(shown_name(mangled, {}).text);
  const auto class_of = [](char c) {
    return c >= 'a' && c <= 'z' ? 1 : c >= '0' && c <= '9' ? 2 : 0;
  };
  Words words;
  for (auto at = text.begin(); at != text.end();) {
    const auto end =
        std::find_if(at, text.end(), [&](char c) { return class_of(c) != class_of(*at); });
    if (class_of(*at) != 0) words.emplace(at, end);
    at = end;
  }
  return words;
}

double shared_share(const Words& one, const Words& other) {
  const auto shared = static_cast<double>(
      std::ranges::count_if(one, [&](const std::string& word) { return other.contains(word); }));
  return shared > 0 ? shared / (static_cast<double>(one.size() + other.size()) - shared) : 0;
}

bool are_launched_as_often(const KernelTimes& one, const KernelTimes& other) {
  return one.launches == other.launches ||
         (one.is_in_steps() && one.per_step.launches == other.per_step.launches);
}

std::vector<Words> keep_longest(Kernels& kernels) {
  std::ranges::stable_sort(kernels, std::greater(), &KernelTimes::total_ns);
  kernels.resize(std::min(kernels.size(), kMaxPaired));
  std::vector<Words> words;
  words.reserve(kernels.size());
  for (const KernelTimes* kernel : kernels) words.push_back(words_of(kernel->mangled));
  return words;
}

}  // namespace

KernelPairs pair_replacements(Kernels removed, Kernels added) {
  const std::vector<Words> removed_words = keep_longest(removed);
  const std::vector<Words> added_words = keep_longest(added);
  const bool is_only_choice = removed.size() == 1 && added.size() == 1;
  std::multimap<double, std::pair<size_t, size_t>, std::greater<>> candidates;
  for (size_t i = 0; i < removed.size(); ++i) {
    for (size_t j = 0; j < added.size(); ++j) {
      double likeness = shared_share(removed_words[i], added_words[j]);
      if (are_launched_as_often(*removed[i], *added[j]))
        likeness += is_only_choice ? kMinLikeness : kLikenessOfEqualCounts;
      if (likeness >= kMinLikeness) candidates.emplace(likeness, std::pair(i, j));
    }
  }
  KernelPairs pairs;
  for (const auto& [likeness, indexes] : candidates) {
    const auto [i, j] = indexes;
    if (removed[i] == nullptr || added[j] == nullptr) continue;
    pairs.emplace_back(std::exchange(removed[i], nullptr), std::exchange(added[j], nullptr));
  }
  return pairs;
}

}  // namespace gtime::diff
