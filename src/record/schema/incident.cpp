#include "record/schema/incident.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <span>

namespace gtime {
namespace {

using KernelNamer = std::function<std::string(uint32_t)>;
using Queue = std::span<const Incident::Launches>;

constexpr size_t kMaxNamed = 4;

std::string seconds_text(int64_t from_ns, int64_t to_ns) {
  const double seconds = (static_cast<double>(to_ns) - static_cast<double>(from_ns)) / 1e9;
  return fmt::format("{:.{}f} s", seconds, seconds < 10 ? 1 : 0);
}

// "a, 3 x b, and 7 more", or with those that are not named first.
std::string list_text(Queue named, uint64_t launches, bool are_latest, const KernelNamer& name_of) {
  std::vector<std::string> items;
  for (const auto& [kernel, count] : named) {
    items.push_back(count > 1 ? fmt::format("{} x {}", count, name_of(kernel)) : name_of(kernel));
    launches -= std::min(launches, count);
  }
  std::string list = fmt::format("{}", fmt::join(items, ", "));
  if (launches == 0) return list;
  return are_latest ? fmt::format("{} earlier launches, then {}", launches, list)
                    : fmt::format("{}, and {} more", list, launches);
}

std::string behind_text(const Incident& incident, const KernelNamer& name_of) {
  std::vector<Incident::Launches> rest = incident.queue;
  if (rest.front().count-- <= 1) rest.erase(rest.begin());
  if (rest.empty()) return "nothing is queued behind it";
  rest.resize(std::min(rest.size(), kMaxNamed));
  return "queued behind it: " + list_text(rest, incident.launches - 1, false, name_of);
}

std::string since_text(const Incident& incident, const KernelNamer& name_of) {
  const Queue queue = incident.queue;
  const bool are_latest = incident.first_pending == Incident::FirstPending::uncertain;
  const size_t named = std::min(queue.size(), kMaxNamed);
  std::string list = list_text(are_latest ? queue.last(named) : queue.first(named),
                               incident.launches - std::min(incident.launches, incident.behind),
                               are_latest, name_of);
  if (incident.behind > 0) list += fmt::format(", and {} more behind those", incident.behind);
  if (incident.last_finished == 0) return "no launch is known to have finished; in flight: " + list;
  return fmt::format("the last launch known to have finished is {}; in flight since: {}",
                     name_of(incident.last_finished), list);
}

std::string hang_text(const Incident& incident, int64_t now_unix_ns, const KernelNamer& name_of) {
  const bool is_open = incident.is_open_hang();
  const std::string time =
      seconds_text(incident.since_unix_ns, is_open ? now_unix_ns : incident.ended_unix_ns);
  if (incident.first_pending == Incident::FirstPending::uncertain || incident.queue.empty()) {
    return fmt::format("{} for {}; {}", is_open ? "no progress" : "went on after no progress", time,
                       since_text(incident, name_of));
  }
  const std::string name = name_of(incident.queue.front().kernel);
  if (!is_open) return fmt::format("went on after {} had been stuck for {}", name, time);
  return fmt::format(
      "{} has not {} after {}{}; {}", name,
      incident.first_pending == Incident::FirstPending::waiting ? "started" : "finished", time,
      incident.first_pending == Incident::FirstPending::waiting
          ? ", and waits for another stream or the host"
          : "",
      behind_text(incident, name_of));
}

}  // namespace

const char* name_of_kind(Incident::Kind kind) {
  if (kind == Incident::Kind::hang) return "hang";
  return kind == Incident::Kind::fault ? "fault" : "abort";
}

std::string place_text(uint32_t stream, int32_t gpu, int32_t rank, int32_t pid,
                       std::string_view host) {
  const std::string process = fmt::format("process {} on {}", pid, host);
  return fmt::format("stream {} of GPU {}, {}", stream, gpu,
                     rank >= 0 ? fmt::format("rank {} ({})", rank, process) : process);
}

std::string incident_text(const Incident& incident, std::string_view place, int64_t now_unix_ns,
                          const KernelNamer& name_of) {
  if (incident.kind == Incident::Kind::hang)
    return fmt::format("{}: {}", place, hang_text(incident, now_unix_ns, name_of));
  return fmt::format(
      "{}: {}; {}", place,
      incident.kind == Incident::Kind::fault ? incident.error : "the program aborted",
      since_text(incident, name_of));
}

}  // namespace gtime
