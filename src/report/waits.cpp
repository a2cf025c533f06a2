// The calls that blocked the host, as a table and as JSON.

#include <fmt/format.h>

#include <algorithm>

#include "analysis/summary/waits.hpp"
#include "report/steps.hpp"
#include "report/units.hpp"

namespace gtime {

std::string render_waits(const Run& run, size_t max_rows, const Terminal& terminal) {
  const std::vector<WaitLine> lines = wait_lines(run);
  if (lines.empty()) return "";
  const auto row = [&](std::string_view total, std::string_view calls, std::string_view longest,
                       std::string_view kind, std::string_view site) {
    const std::string figures =
        fmt::format("{:>8}  {:>9}  {:>8}  {:<18}  ", total, calls, longest, kind);
    constexpr size_t kNarrowestSite = 20;
    const bool has_room = terminal.width >= columns_of(figures) + kNarrowestSite;
    const size_t width = has_room ? terminal.width - columns_of(figures)
                                  : std::max(kNarrowestSite, terminal.width - 2);
    return figures + (has_room ? "" : "\n  ") + cut_to_width(printable(site), width);
  };
  std::string text = terminal.bold(row("Blocked", "Calls", "Max", "Host call", "Site")) + '\n';
  for (const WaitLine& line : std::span(lines).first(std::min(lines.size(), max_rows))) {
    std::string kind(key_of(line.kind));
    std::ranges::replace(kind, '_', ' ');
    text += row(format_duration(line.total.total_ns), format_count(line.total.calls),
                format_duration(line.total.max_ns), kind, site_text(line.site)) +
            '\n';
  }
  if (lines.size() > max_rows)
    text += terminal.faint(
        fmt::format("and {} more; --top all shows them\n", format_count(lines.size() - max_rows)));
  return text + '\n';
}

Json waits_json(const Run& run) {
  return array_of(wait_lines(run), [](const WaitLine& line) {
    return Json{{"call", key_of(line.kind)},
                {"site", site_json(line.site, site_text(line.site))},
                {"calls", line.total.calls},
                {"total_ns", line.total.total_ns},
                {"max_ns", line.total.max_ns}};
  });
}

}  // namespace gtime
