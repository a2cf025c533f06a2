#pragma once

// Compares a name with a list of spellings.

#include <algorithm>
#include <initializer_list>
#include <string_view>

namespace gtime {

using Spellings = std::initializer_list<std::string_view>;

inline bool equals_any(std::string_view text, Spellings choices) {
  return std::ranges::find(choices, text) != choices.end();
}

inline bool starts_with_any(std::string_view text, Spellings starts) {
  return std::ranges::any_of(starts, [&](auto start) { return text.starts_with(start); });
}

inline bool holds_any(std::string_view text, Spellings parts) {
  return std::ranges::any_of(parts, [&](auto part) { return text.find(part) != text.npos; });
}

inline std::string_view up_to_any(std::string_view text, std::string_view marks) {
  return text.substr(0, text.find_first_of(marks));
}

}  // namespace gtime
