#include "os/memory_map.hpp"

#include <charconv>

#include "names/text.hpp"
#include "os/files.hpp"

namespace gtime {
namespace {

uint64_t hexadecimal(std::string_view text) {
  uint64_t number = 0;
  std::from_chars(text.begin(), text.end(), number, 16);
  return number;
}

}  // namespace

std::vector<Mapping> read_memory_map(const std::filesystem::path& process) {
  constexpr size_t kFieldsBeforePath = 5;
  const std::string text = read_file(process / "maps");
  std::vector<Mapping> mappings;
  for (const std::string_view line : split(text, "\n")) {
    const std::vector<std::string_view> fields = split(line, " ");
    if (fields.size() < kFieldsBeforePath) continue;
    const auto has = [&](char right) { return fields[1].find(right) != std::string_view::npos; };
    const char* path =
        fields.size() > kFieldsBeforePath ? fields[kFieldsBeforePath].data() : line.end();
    mappings.push_back({.begin = hexadecimal(fields[0]),
                        .end = hexadecimal(fields[0].substr(fields[0].find('-') + 1)),
                        .is_writable = has('w'),
                        .is_executable = has('x'),
                        .is_shared = has('s'),
                        .file_offset = hexadecimal(fields[2]),
                        .path = {path, line.end()}});
  }
  return mappings;
}

}  // namespace gtime
