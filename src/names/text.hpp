#pragma once

// Small functions on strings that do not depend on the program's locale.

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace gtime {

std::string_view trimmed(std::string_view text);
std::string lowercase(std::string_view text);
// The trimmed, non-empty pieces between any of `separators`.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);
std::string replaced(std::string text, std::string_view from, std::string_view to);
inline std::string_view file_name_of(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

// Of texts or whole numbers.
template <class Items>
std::string joined(const Items& items, std::string_view separator) {
  std::string text;
  for (bool is_first = true; const auto& item : items) {
    if (!std::exchange(is_first, false)) text += separator;
    if constexpr (requires { std::to_string(item); }) {
      text += std::to_string(item);
    } else {
      text += item;
    }
  }
  return text;
}

}  // namespace gtime
