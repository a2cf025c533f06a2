#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "names/demangle.hpp"
#include "report/footer.hpp"
#include "report/json.hpp"
#include "report/labels.hpp"

namespace gtime {
namespace {

constexpr size_t kMaxShown = 8;

struct ProcessIncident {
  const Process* process;
  const Incident* incident;

  KernelKey kernel(uint32_t id) const {
    return kernel_key(find_by_id(process->record.kernels, id));
  }
  std::string name(uint32_t id) const { return demangle(kernel(id).second); }
  const Stream* stream() const { return find_by_id(process->record.streams, incident->stream); }
  const Device* device() const {
    return stream() != nullptr ? find_by_id(process->record.devices, stream()->device) : nullptr;
  }
  // Causes come first: a hang in a collective, or behind another stream, is a consequence.
  int priority() const {
    if (incident->kind != Incident::Kind::hang) return 0;
    if (!incident->is_open_hang() || incident->queue.empty()) return 4;
    if (incident->first_pending == Incident::FirstPending::waiting) return 3;
    return is_collective(kernel(incident->queue.front().kernel).second) ? 2 : 1;
  }
  std::string text() const {
    const ProcessInfo& info = process->info;
    const std::string place =
        place_text(incident->stream, device() != nullptr ? device()->ordinal : 0, info.rank,
                   info.identity.pid, info.identity.host);
    return incident_text(*incident, place, process->record.status.at_unix_ns, [&](uint32_t id) {
      return short_names({{kernel(id).second, kernel(id).first}}, kIncidentNameWidth).front();
    });
  }
};

std::vector<ProcessIncident> all_incidents(const Run& run) {
  std::vector<ProcessIncident> all;
  for (const Process& process : run.processes) {
    for (const Incident& incident : process.record.status.incidents) {
      const bool is_over = incident.kind == Incident::Kind::hang && !incident.is_open_hang();
      if (!is_over || !run.last || incident.ended_unix_ns >= run.last->from_ns)
        all.push_back({&process, &incident});
    }
  }
  std::ranges::stable_sort(all, {}, [](const ProcessIncident& found) {
    return std::pair(found.priority(), found.process->info.rank);
  });
  return all;
}

// Ranks that wait in a collective wait for one that has not come to it.
std::optional<std::string> absent_ranks_text(const Run& run,
                                             const std::vector<ProcessIncident>& all) {
  std::set<int32_t> hung;
  for (const ProcessIncident& found : all) {
    if (found.incident->is_open_hang()) hung.insert(found.process->info.rank);
  }
  std::set<int32_t> others;
  for (const Process& process : run.processes) {
    if (process.info.rank >= 0 && !hung.contains(process.info.rank))
      others.insert(process.info.rank);
  }
  const bool waits =
      std::ranges::any_of(all, [](const ProcessIncident& found) { return found.priority() == 2; });
  if (!waits || others.empty() || others.size() > hung.size()) return std::nullopt;
  return fmt::format("the others may be waiting for {}, where no stream hangs",
                     ranks_text(std::vector(others.begin(), others.end())));
}

Json incident_json(const ProcessIncident& found) {
  const Incident& incident = *found.incident;
  const bool is_hang = incident.kind == Incident::Kind::hang;
  const bool is_certain =
      incident.first_pending != Incident::FirstPending::uncertain && !incident.queue.empty();
  Json queue = Json::array();
  for (const auto& [kernel, count] : incident.queue)
    queue.push_back({{"name", found.name(kernel)}, {"launches", count}});
  return {
      {"kind", name_of_kind(incident.kind)},
      {"text", found.text()},
      {"process", process_identity(*found.process)},
      {"device", gpu_identity({found.process->info.identity.host, found.device()})},
      {"stream", stream_json(found.stream())},
      {"since", iso_time(incident.since_unix_ns)},
      {"ended", iso_time(incident.ended_unix_ns)},
      {"duration_ns", is_hang ? whole_ns(hang_ns(incident, *found.process)) : Json()},
      {"error", text_or_null(incident.error)},
      {"kernel", is_hang && is_certain ? Json(found.name(incident.queue.front().kernel)) : Json()},
      {"started", is_hang && is_certain
                      ? Json(incident.first_pending != Incident::FirstPending::waiting)
                      : Json()},
      {"last_finished",
       incident.last_finished != 0 ? Json(found.name(incident.last_finished)) : Json()},
      {"launches", incident.launches},
      {"in_flight", queue}};
}

}  // namespace

std::vector<FooterEntry> incident_entries(const Run& run) {
  constexpr std::array kLabels = {"Hang", "Fault", "Abort"};
  const std::vector<ProcessIncident> all = all_incidents(run);
  std::vector<FooterEntry> entries;
  for (const ProcessIncident& found : std::span(all).first(std::min(all.size(), kMaxShown)))
    entries.push_back({kLabels.at(static_cast<size_t>(found.incident->kind)), {found.text()}});
  if (all.size() > kMaxShown)
    entries.back().texts.push_back(
        fmt::format("and {} more, in --format json", all.size() - kMaxShown));
  if (const auto absent = absent_ranks_text(run, all)) entries.push_back({kLabels[0], {*absent}});
  return entries;
}

Json incidents_json(const Run& run) { return array_of(all_incidents(run), incident_json); }

}  // namespace gtime
