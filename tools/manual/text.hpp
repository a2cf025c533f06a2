#pragma once

#include <string>
#include <string_view>

namespace gtime::manual {

inline std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
    text.replace(at, from.size(), to);
  return text;
}

// One word for bash, zsh and fish alike, if it has no backslash.
inline std::string shell_word(const std::string& text) {
  return "'" + replaced(text, "'", R"('\'')") + "'";
}

}  // namespace gtime::manual
