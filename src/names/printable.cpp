#include "names/printable.hpp"

#include <fmt/format.h>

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

std::string printable_ascii(std::string_view text) { return escape(text, false); }

std::string printable(std::string_view text) { return escape(text, true); }

}  // namespace gtime
