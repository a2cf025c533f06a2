#include "names/text.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace gtime {
namespace {

std::string escape(std::string_view text, bool keep_utf8) {
  std::string safe;
  uint8_t previous = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const auto byte = static_cast<uint8_t>(text[at]);
    const auto next = static_cast<uint8_t>(at + 1 < text.size() ? text[at + 1] : 0);
    // U+0080 to U+009F are controls too, and so are those bytes on their own.
    const auto is_c1 = [](uint8_t value) { return value >= 0x80 && value < 0xA0; };
    const bool c1 =
        (byte == 0xC2 && is_c1(next)) || (is_c1(byte) && (previous == 0xC2 || previous < 0x80));
    if (byte < 0x20 || byte == 0x7F || (byte > 0x7F && (c1 || !keep_utf8))) {
      safe += fmt::format("\\x{:02x}", byte);
    } else {
      safe += text[at];
    }
    previous = byte;
  }
  return safe;
}

}  // namespace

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
