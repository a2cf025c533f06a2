#include "analysis/summary/waits.hpp"

#include <algorithm>

namespace gtime {

std::vector<WaitLine> wait_lines(const Run& run) {
  CallSites sites;
  std::map<std::pair<CallKind, CallSite>, CallTotal> totals;
  for (const Process& process : run.processes) {
    for (const auto& [kind, by_stack] : process.record.call_totals.by_kind) {
      if (!is_blocking(kind)) continue;
      for (const auto& [stack, total] : by_stack)
        totals[{kind, sites.sites_of(process.record, stack).front()}].merge(total);
    }
  }
  std::vector<WaitLine> lines;
  lines.reserve(totals.size());
  for (const auto& [key, total] : totals) lines.push_back({key.first, key.second, total});
  std::ranges::stable_sort(lines, std::greater(),
                           [](const WaitLine& line) { return line.total.total_ns; });
  return lines;
}

}  // namespace gtime
