#include "diff/names.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "names/demangle.hpp"
#include "names/signature.hpp"

namespace gtime::diff {
namespace {

constexpr size_t kMaxPaired = 300;
constexpr double kMinLikeness = 0.5;
// A library that picks another kernel for the same work calls it as often, under a name that may
// have only a word in common.
constexpr double kLikenessOfEqualCounts = 0.45;

using Words = std::set<std::string>;

// Runs of letters, and runs of digits.
Words words_of(std::string_view name) {
  const std::string text =
      lowercase(without_namespaces(without_parameters(without_return_type(name))));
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

std::vector<Words> keep_longest(std::vector<const KernelTimes*>& kernels) {
  std::ranges::stable_sort(kernels, std::greater(), &KernelTimes::total_ns);
  kernels.resize(std::min(kernels.size(), kMaxPaired));
  std::vector<Words> words;
  words.reserve(kernels.size());
  for (const KernelTimes* kernel : kernels) words.push_back(words_of(kernel->name));
  return words;
}

}  // namespace

std::string stable_name(const std::string& mangled) {
  std::string symbol = mangled.substr(0, kMaxNameBytes);
  // Clang ends the names of a file's own kernels so.
  for (const char* suffix : {".intern.", ".static.", ".llvm.", "__intern__", "__static__"})
    symbol.resize(std::min(symbol.size(), symbol.find(suffix, 1)));
  std::string name = demangle(symbol);
  // nvcc's namespace for them has a hash of the file and of the compilation.
  constexpr std::string_view kNvccNamespace = "_INTERNAL_";
  for (size_t at = 0; (at = name.find(kNvccNamespace, at)) != std::string::npos; ++at) {
    const auto start = name.begin() + static_cast<ptrdiff_t>(at);
    const auto end = std::find_if_not(start, name.end(), is_identifier_char);
    const bool starts_word = at == 0 || !is_identifier_char(name[at - 1]);
    if (starts_word && end != name.end() && *end == ':')
      name.replace(start, end, kAnonymousNamespace);
  }
  return name;
}

std::vector<std::pair<const KernelTimes*, const KernelTimes*>> pair_replacements(
    std::vector<const KernelTimes*> removed, std::vector<const KernelTimes*> added) {
  const std::vector<Words> removed_words = keep_longest(removed);
  const std::vector<Words> added_words = keep_longest(added);
  const bool is_only_choice = removed.size() == 1 && added.size() == 1;
  std::multimap<double, std::pair<size_t, size_t>, std::greater<>> candidates;
  for (size_t i = 0; i < removed.size(); ++i) {
    for (size_t j = 0; j < added.size(); ++j) {
      double likeness = shared_share(removed_words[i], added_words[j]);
      if (removed[i]->launches == added[j]->launches)
        likeness += is_only_choice ? kMinLikeness : kLikenessOfEqualCounts;
      if (likeness >= kMinLikeness) candidates.emplace(likeness, std::pair(i, j));
    }
  }
  std::vector<std::pair<const KernelTimes*, const KernelTimes*>> pairs;
  for (const auto& [likeness, indexes] : candidates) {
    const auto [i, j] = indexes;
    if (removed[i] == nullptr || added[j] == nullptr) continue;
    pairs.emplace_back(std::exchange(removed[i], nullptr), std::exchange(added[j], nullptr));
  }
  return pairs;
}

}  // namespace gtime::diff
