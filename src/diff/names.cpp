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

std::vector<Words> keep_longest(std::vector<const Figures*>& kernels) {
  std::ranges::stable_sort(kernels, std::greater(), &Figures::total_ns);
  kernels.resize(std::min(kernels.size(), kMaxPaired));
  std::vector<Words> words;
  words.reserve(kernels.size());
  for (const Figures* kernel : kernels) words.push_back(words_of(kernel->name));
  return words;
}

}  // namespace

std::string lasting_name(const std::string& mangled) {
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

std::vector<std::pair<const Figures*, const Figures*>> pair_replacements(
    std::vector<const Figures*> gone, std::vector<const Figures*> come) {
  const std::vector<Words> gone_words = keep_longest(gone);
  const std::vector<Words> come_words = keep_longest(come);
  const bool is_only_choice = gone.size() == 1 && come.size() == 1;
  std::multimap<double, std::pair<size_t, size_t>, std::greater<>> candidates;
  for (size_t i = 0; i < gone.size(); ++i) {
    for (size_t j = 0; j < come.size(); ++j) {
      double likeness = shared_share(gone_words[i], come_words[j]);
      if (gone[i]->launches == come[j]->launches)
        likeness += is_only_choice ? kMinLikeness : kLikenessOfEqualCounts;
      if (likeness >= kMinLikeness) candidates.emplace(likeness, std::pair(i, j));
    }
  }
  std::vector<std::pair<const Figures*, const Figures*>> pairs;
  for (const auto& [likeness, indexes] : candidates) {
    const auto [i, j] = indexes;
    if (gone[i] == nullptr || come[j] == nullptr) continue;
    pairs.emplace_back(std::exchange(gone[i], nullptr), std::exchange(come[j], nullptr));
  }
  return pairs;
}

}  // namespace gtime::diff
