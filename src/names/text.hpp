#pragma once

// Small functions on strings that do not depend on the program's locale.

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <vector>

namespace gtime {

inline constexpr std::string_view kDigits = "0123456789";
inline constexpr std::string_view kHexDigits = "0123456789abcdef";

bool is_identifier_char(char c);
std::string_view trimmed(std::string_view text);
std::string lowercase(std::string_view text);
// All the pieces before, between and after the separators, the empty ones too.
std::vector<std::string_view> split_exactly(std::string_view text, std::string_view separator);
// The trimmed, non-empty pieces between any of `separators`.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);
std::string replaced(std::string text, std::string_view from, std::string_view to);
// One word for bash, zsh and fish alike, though for fish only if it has no backslash.
std::string shell_quoted(const std::string& text);

// Makes text from a run, which can hold anything, safe to print. These write what could steer a
// terminal, and what is no valid UTF-8, as \xNN; the first does so for all that is not ASCII, which
// makes bytes and columns the same.
std::string printable_ascii(std::string_view text);
std::string printable(std::string_view text);

inline std::string_view file_name_of(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

template <class Items>
std::string joined(const Items& items, std::string_view separator) {
  return fmt::format("{}", fmt::join(items, separator));
}

}  // namespace gtime
