#include "analysis/refilter.hpp"

#include "analysis/parts.hpp"

namespace gtime {
namespace {

RowTotals as_filtered_out(const RowTotals& totals) {
  RowTotals counted{.launches = totals.launches};
  counted.untimed[Reason::name_filter] = totals.launches;
  return counted;
}

void note_filters(Variables& recorded, const Settings& settings) {
  for (const auto& [key, patterns] : settings.recorded) {
    const auto own = recorded.find(key);
    if (own == recorded.end() || own->second != patterns) recorded[kOnReading + key] = patterns;
  }
}

}  // namespace

void filter_names(Run& run, const Settings& settings) {
  if (settings.names.empty()) return;
  note_filters(run.facts.settings, settings);
  std::map<std::string_view, bool> admitted;
  for (Process& process : run.processes) {
    note_filters(process.facts.settings, settings);
    ProcessRecord& record = process.record;
    for (auto& [id, totals] : record.totals) {
      const Row* row = find_by_id(record.rows, id);
      const std::string_view name =
          kernel_key(row != nullptr ? find_by_id(record.kernels, row->kernel) : nullptr).second;
      const auto [verdict, is_new] = admitted.try_emplace(name);
      if (is_new) verdict->second = settings.names.admits(std::string(name));
      if (!verdict->second) totals = as_filtered_out(totals);
    }
  }
}

}  // namespace gtime
