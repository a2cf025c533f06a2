#include "report/labels.hpp"

#include <fmt/format.h>

#include <map>

#include "names/shorten.hpp"
#include "report/json.hpp"
#include "report/terminal.hpp"

namespace gtime {

std::vector<std::string> short_names(const std::vector<KernelName>& kernels, size_t width) {
  std::map<std::string_view, size_t> places;
  std::vector<std::string_view> distinct;
  for (const KernelName& each : kernels) {
    if (each.kind == WorkKind::kernel && places.try_emplace(each.mangled, distinct.size()).second)
      distinct.push_back(each.mangled);
  }
  const std::vector<std::string> shortened = shorten_names(distinct, width);
  std::vector<std::string> names;
  names.reserve(kernels.size());
  for (const KernelName& each : kernels) {
    // A copy's name is no signature, and its brackets say what memory it moved.
    names.push_back(each.kind == WorkKind::kernel
                        ? shortened[places[each.mangled]]
                        : cut_to_width(printable_ascii(each.mangled), width));
  }
  return names;
}

std::string short_name(std::string_view mangled, WorkKind kind) {
  constexpr size_t kWidth = 48;
  return short_names({{mangled, kind}}, kWidth).front();
}

MethodName name_of(Method method) {
  constexpr std::array<MethodName, kMethodCount> kNames = {
      {{"event_pair", "event pairs"},
       {"deferred_event", "deferred events"},
       {"stamps", "stamp kernels"},
       {"gated", "gated"},
       {"polled", "polled"},
       {"timestamps", "the runtime's timestamps"}}};
  return kNames.at(static_cast<size_t>(method));
}

std::string clean_text(std::string_view text) {
  return printable(Json::parse(json_text(text)).get<std::string>());
}

std::string command_text(const std::vector<std::string>& command) {
  return clean_text(joined(command, " "));
}

std::string process_text(const Process& process) {
  const ProcessInfo& info = process.info;
  const std::filesystem::path program = info.command.empty() ? "process" : info.command.front();
  return clean_text(
      fmt::format("{}{} {} on {}", info.rank >= 0 ? fmt::format("rank {}, ", info.rank) : "",
                  program.filename().native(), info.identity.pid, info.identity.host));
}

}  // namespace gtime
