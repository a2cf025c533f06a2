#include "diff/report_file.hpp"

#include <fmt/format.h>

#include <array>
#include <fstream>

namespace gtime::diff {
namespace {

constexpr size_t kMaxReportBytes = size_t{64} << 20;
constexpr int kMaxNesting = 32;

// Only JSON's strings can hold what is not ASCII, and their escapes are in units of UTF-16.
std::string from_utf16(std::string_view bytes, bool is_big_endian) {
  constexpr unsigned kByteOrderMark = 0xFEFF;
  std::string text;
  for (size_t at = 0; at + 1 < bytes.size(); at += 2) {
    const auto byte = [&](size_t offset) { return static_cast<uint8_t>(bytes[at + offset]); };
    const unsigned unit = is_big_endian ? byte(0) << 8 | byte(1) : byte(1) << 8 | byte(0);
    if (unit < 0x80) {
      text += static_cast<char>(unit);
    } else if (at > 0 || unit != kByteOrderMark) {
      text += fmt::format("\\u{:04x}", unit);
    }
  }
  return text;
}

// Without a byte order mark, the zeros in the first character tell the encoding.
std::string decoded(std::string bytes) {
  if (bytes.size() < 4) return bytes;
  if ((bytes[0] == 0 && bytes[1] == 0) || (bytes[2] == 0 && bytes[3] == 0))
    throw std::invalid_argument("it is binary, or in UTF-32 and not in UTF-8 or UTF-16");
  if (bytes.starts_with("\xFE\xFF") || bytes[0] == 0) return from_utf16(bytes, true);
  if (bytes.starts_with("\xFF\xFE") || bytes[1] == 0) return from_utf16(bytes, false);
  return bytes;
}

}  // namespace

Json read_report(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw fmt::system_error(errno, "cannot read {}", path.native());
  std::string bytes;
  for (std::array<char, 1 << 16> piece{}; file.read(piece.data(), piece.size()).gcount() > 0;) {
    bytes.append(piece.data(), file.gcount());
    if (bytes.size() > kMaxReportBytes)
      throw std::runtime_error(
          fmt::format("{} is over the 64 MiB that a report may have", path.native()));
  }
  return Json::parse(decoded(std::move(bytes)), [](int depth, Json::parse_event_t, Json&) {
    if (depth > kMaxNesting) throw std::invalid_argument("it is nested too deeply");
    return true;
  });
}

}  // namespace gtime::diff
