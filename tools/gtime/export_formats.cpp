#include "gtime/export_formats.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace gtime {
namespace {

constexpr std::string_view kParticularFlags = "from to by sort top full-names raw latency";
constexpr auto kExportFormats = std::to_array<ExportFormat>({
    {"html", ".html .htm", "from to", export_html},
    {"perfetto", ".pftrace .perfetto-trace .perfetto", "from to", export_perfetto},
    {"chrome", ".trace.json .json", "from to", export_chrome},
    {"sqlite", ".sqlite .sqlite3 .db", "from to", export_sqlite},
    {"csv", ".csv", "by sort top full-names raw", export_csv},
    {"markdown", ".md", "by sort top full-names raw latency", export_markdown},
    {"nsys-csv", "", "top full-names raw", export_nsys_csv},
    {"rocprof-csv", "", "top full-names raw", export_rocprof_csv},
    {"folded", ".folded", "by full-names raw", export_folded},
});

const ExportFormat& format_named(const std::string& text) {
  std::string name = lowercase(trimmed(text));
  std::ranges::replace(name, '_', '-');
  if (name == "json")
    throw BadSetting("say chrome for a timeline, or use gtime report --format json");
  return kExportFormats[parse_choice(name == "md" ? "markdown" : name, export_format_names())];
}

const ExportFormat& format_of_output(const CommandLine& line) {
  std::filesystem::path name = option(line, "output", "", lowercase);
  if (name.extension() == ".gz") name.replace_extension();
  for (const ExportFormat& format : kExportFormats) {
    if (std::ranges::count(split(format.endings, " "), name.extension().native()) > 0)
      return format;
  }
  throw BadSetting(
      fmt::format("name a format with --format: {}", fmt::join(export_format_names(), ", ")));
}

}  // namespace

bool ExportFormat::takes(std::string_view flag) const {
  return std::ranges::count(split(flags, " "), flag) > 0;
}

std::vector<std::string_view> export_format_names() {
  std::vector<std::string_view> names(kExportFormats.size());
  std::ranges::transform(kExportFormats, names.begin(), &ExportFormat::name);
  return names;
}

const ExportFormat& chosen_format(const CommandLine& line) {
  const ExportFormat& format =
      line.flags.contains("format")
          ? *option(line, "format", "", [](const std::string& text) { return &format_named(text); })
          : format_of_output(line);
  for (const std::string_view flag : split(kParticularFlags, " ")) {
    if (!line.flags.contains(flag) || format.takes(flag)) continue;
    std::vector<std::string_view> takers;
    for (const ExportFormat& other : kExportFormats) {
      if (other.takes(flag)) takers.push_back(other.name);
    }
    throw BadSetting(
        fmt::format("--{} is not for {}, only for {}", flag, format.name, fmt::join(takers, ", ")));
  }
  return format;
}

}  // namespace gtime
