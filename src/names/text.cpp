#include "names/text.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

namespace gtime {
namespace {

// The length of the character of several bytes with which `text` starts. It is 0 if that is no
// valid UTF-8, or one of the controls U+0080 to U+009F.
size_t printable_length(std::string_view text) {
  constexpr std::array<char32_t, 5> kLeastByLength = {0, 0, 0xA0, 0x800, 0x10000};
  const auto length = static_cast<size_t>(std::countl_one(static_cast<uint8_t>(text.front())));
  if (length < 2 || length > std::min<size_t>(4, text.size())) return 0;
  char32_t code = text.front() & (0x7F >> length);
  for (const char c : text.substr(1, length - 1)) {
    if ((c & 0xC0) != 0x80) return 0;
    code = code << 6 | (c & 0x3F);
  }
  const bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
  return code >= kLeastByLength[length] && code <= 0x10FFFF && !is_surrogate ? length : 0;
}

std::string escape(std::string_view text, bool keep_utf8) {
  std::string safe;
  while (!text.empty()) {
    const auto byte = static_cast<uint8_t>(text.front());
    const size_t kept = byte >= 0x20 && byte < 0x7F ? 1 : keep_utf8 ? printable_length(text) : 0;
    if (kept > 0) {
      safe += text.substr(0, kept);
    } else {
      safe += fmt::format("\\x{:02x}", byte);
    }
    text.remove_prefix(std::max<size_t>(1, kept));
  }
  return safe;
}

}  // namespace

bool is_identifier_char(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

std::string_view trimmed(std::string_view text) {
  // Documents put one of the last three between a number and its unit.
  constexpr auto kSpaces =
      std::to_array<std::string_view>({" ", "\t", "\r", "\n", "\u00a0", "\u2009", "\u202f"});
  for (size_t before = 0; std::exchange(before, text.size()) != text.size();) {
    for (const std::string_view space : kSpaces) {
      while (text.starts_with(space)) text.remove_prefix(space.size());
      while (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

std::string lowercase(std::string_view text) {
  // Not std::tolower: the shim runs in whatever locale the program has set.
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

std::vector<std::string_view> split_exactly(std::string_view text, std::string_view separator) {
  std::vector<std::string_view> pieces;
  for (size_t begin = 0; begin <= text.size(); begin += pieces.back().size() + separator.size())
    pieces.push_back(text.substr(begin, text.find(separator, begin) - begin));
  return pieces;
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  for (size_t begin = 0; begin < text.size();) {
    const size_t end = std::min(text.size(), text.find_first_of(separators, begin));
    const std::string_view piece = trimmed(text.substr(begin, end - begin));
    if (!piece.empty()) pieces.push_back(piece);
    begin = end + 1;
  }
  return pieces;
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
    text.replace(at, from.size(), to);
  return text;
}

std::string shell_quoted(const std::string& text) {
  return "'" + replaced(text, "'", R"('\'')") + "'";
}

std::string printable_ascii(std::string_view text) { return escape(text, false); }

std::string printable(std::string_view text) { return escape(text, true); }

}  // namespace gtime
