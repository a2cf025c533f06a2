#include "ranges/range_tree.hpp"

#include <algorithm>
#include <utility>

#include "base/guards.hpp"

namespace gtime {
namespace {

constexpr const char* kOverflowLabel = "[other ranges]";

bool is_digit(char c) { return c >= '0' && c <= '9'; }

// With # for each number, and for each word in hexadecimal, such as an address or a part of a UUID.
std::string pattern_of(std::string_view label) {
  constexpr size_t kShortestHexWord = 4;
  const auto is_in_word = [](char c) {
    return is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
  };
  std::string pattern;
  while (!label.empty()) {
    const size_t length =
        std::max<size_t>(1, std::ranges::find_if_not(label, is_in_word) - label.begin());
    const std::string_view word = label.substr(0, length);
    label.remove_prefix(length);
    const bool is_number =
        word.size() >= kShortestHexWord && std::ranges::any_of(word, is_digit) &&
        word.find_first_not_of("0123456789abcdefABCDEFx") == std::string_view::npos;
    for (const char c : is_number ? "0" : word) {
      if (!is_digit(c) || !pattern.ends_with('#')) pattern += is_digit(c) ? '#' : c;
    }
  }
  return pattern;
}

}  // namespace

std::string without_operator_ids(std::string_view text) {
  std::string label(text.substr(0, text.find(", input_op_ids = [")));
  for (const std::string_view field : {", op_id = ", ", seq = "}) {
    const size_t begin = label.find(field);
    if (begin == std::string::npos) continue;
    const size_t end = label.find_first_not_of("-0123456789", begin + field.size());
    if (end != begin + field.size()) label.erase(begin, end - begin);
  }
  return label;
}

bool RangeTree::selects(const std::string& domain, const std::string& label) const {
  const CLocaleGuard c_locale;
  const auto matches = [&](const std::string& text) {
    return std::ranges::any_of(*selection_, [&](const NamePattern& pattern) {
      return pattern.matches(text) || (!domain.empty() && pattern.matches(domain + ':' + text));
    });
  };
  // As a report shows it too.
  return matches(label) || matches(pattern_of(label));
}

std::string RangeTree::folded(const std::string& label, bool rows_are_scarce) {
  if (std::ranges::none_of(label, is_digit) || numbered_labels_.contains(label)) return label;
  std::string pattern = pattern_of(label);
  if (numbered_labels_.size() >= limits_.ranges) return pattern;
  size_t& alike = labels_by_pattern_[pattern];
  // A few are kept even then: most labels with a digit, such as conv2d, are not counters.
  constexpr size_t kAlikeWhenScarce = 4;
  if (alike >= (rows_are_scarce ? kAlikeWhenScarce : limits_.labels_alike)) return pattern;
  ++alike;
  numbered_labels_.insert(label);
  return label;
}

uint32_t RangeTree::intern(uint32_t parent, const std::string& domain, const std::string& label) {
  const auto [entry, is_new] =
      ids_.try_emplace({parent, domain, label}, static_cast<uint32_t>(ids_.size()) + 1);
  if (is_new) new_.push_back({entry->second, parent, domain, label});
  return entry->second;
}

RangeTree::Node RangeTree::enter(Node parent, const std::string& domain, const std::string& label,
                                 bool rows_are_scarce) {
  const bool is_selected = parent.is_selected || selects(domain, label);
  const std::lock_guard lock(mutex_);
  if (ids_.empty()) overflows_.insert(intern(0, "", kOverflowLabel));
  if (overflows_.contains(parent.range)) return {parent.range, is_selected};
  const std::string kept = folded(label, rows_are_scarce || ids_.size() >= limits_.ranges / 2);
  if (ids_.size() < limits_.ranges || ids_.contains({parent.range, domain, kept})) {
    return {intern(parent.range, domain, kept), is_selected};
  }
  warnings_.warn("a process has more ranges than gtime keeps apart; the rest are [other ranges]");
  return {*overflows_.insert(intern(parent.range, "", kOverflowLabel)).first, is_selected};
}

bool RangeTree::has_room() {
  const std::lock_guard lock(mutex_);
  return ids_.size() < limits_.ranges / 4;
}

std::vector<Range> RangeTree::take_new_ranges() {
  const std::lock_guard lock(mutex_);
  return std::exchange(new_, {});
}

}  // namespace gtime
