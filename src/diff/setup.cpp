#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "config/values.hpp"
#include "diff/profile.hpp"
#include "report/labels.hpp"
#include "report/units.hpp"

namespace gtime::diff {
namespace {

enum Group : uint8_t { kMachine, kLibrary, kSetting, kProgram };

// Empty for what means the same as not giving the setting.
std::string canonical_value(const std::string& key, const std::string& text) {
  if (key == "include" || key == "exclude" || key == "range") {
    const std::string lower = lowercase(text);
    const std::vector<std::string_view> patterns = split(lower, "\n");
    return fmt::format("'{}'", fmt::join(std::set(patterns.begin(), patterns.end()), "', '"));
  }
  if (key == "devices") {
    const auto devices = lowercase(text) == "all" ? std::vector<int>() : parse_devices(text);
    return joined(std::set(devices.begin(), devices.end()), ",");
  }
  if (key == "delay" || key == "record_for" || key == "min_kernel_time") {
    const int64_t ns = parse_duration(text);
    return ns == 0 && key != "record_for" ? "" : fmt::format("{} s", static_cast<double>(ns) / 1e9);
  }
  if (key == "skip" || key == "max_timed" || key == "sample") {
    const uint64_t count = parse_count(text);
    return (key == "skip" && count == 0) || (key == "sample" && count == 1) ? ""
                                                                            : std::to_string(count);
  }
  if (key == "profiler_api" || key == "stacks" || key.starts_with("no_"))
    return parse_switch(text) ? "on" : "";
  if (key == "max_overhead") return fmt::format("{:g}%", 100 * parse_percent(text, 0, 100));
  return key == "graphs" && lowercase(text) == "sampled" ? "" : lowercase(text);
}

Impact impact_of(std::string_view key, std::string_view value) {
  constexpr auto kFilters =
      std::to_array<std::string_view>({"include", "exclude", "devices", "range", "delay",
                                       "record_for", "profiler_api", "skip", "max_timed"});
  if (std::ranges::count(kFilters, key) > 0 || (key == "graphs" && value == "whole"))
    return Impact::incomparable;
  return key == "max_overhead" || key == "sample" ? Impact::adds_noise : Impact::none;
}

// Processes and devices that agree make one value.
class SetupList {
 public:
  void add(Group group, const std::string& title, const std::string& value,
           Impact impact = Impact::none) {
    if (value.empty()) return;
    const SetupKey key{group, clean_text(title)};
    values_[key].insert(clean_text(value));
    items_[key].impact = std::max(items_[key].impact, impact);
  }

  std::map<SetupKey, SetupItem> take() {
    for (auto& [key, item] : items_) item.value = joined(values_[key], "; ");
    return std::move(items_);
  }

 private:
  std::map<SetupKey, std::set<std::string>> values_;
  std::map<SetupKey, SetupItem> items_;
};

void add_process(SetupList& setup, const Json& process) {
  for (const Json& library : process.at("libraries")) {
    const std::string file = library.at("file");
    setup.add(
        kLibrary, file.substr(0, file.find(".so")),
        fmt::format("{} ({} B)", file, format_count(library.at("size_bytes").get<uint64_t>())));
  }
  for (const auto& [name, value] : process.at("gpu_variables").items()) {
    setup.add(kSetting, name, value,
              name.ends_with("LAUNCH_BLOCKING") ? Impact::adds_noise : Impact::none);
  }
  for (const auto& [recorded_key, text] : process.at("settings").items()) {
    const std::string_view prefix = kReportFilterPrefix;
    std::string key = recorded_key.substr(recorded_key.starts_with(prefix) ? prefix.size() : 0);
    const std::string value = canonical_value(key, text);
    const Impact impact = impact_of(key, value);
    std::ranges::replace(key, '_', '-');
    setup.add(kSetting, "--" + key, value, impact);
  }
}

}  // namespace

std::map<SetupKey, SetupItem> setup_of(const Json& report, const Settings& filters) {
  SetupList setup;
  for (const Json& device : report.at("devices")) {
    setup.add(kMachine, "GPU",
              device.at("name").get<std::string>() + (device.at("simulated") ? " (simulated)" : ""),
              Impact::incomparable);
    setup.add(kMachine, "GPU card", device.at("uuid"), Impact::adds_noise);
    setup.add(kMachine, "Driver", device.at("driver_version"));
    setup.add(kMachine, "Host", device.at("host"));
  }
  for (const Json& process : report.at("processes")) add_process(setup, process);
  for (const auto& [key, patterns] : filters.recorded)
    setup.add(kSetting, "--" + key, canonical_value(key, patterns), Impact::incomparable);
  setup.add(kSetting, "--raw", report.at("raw") ? "on" : "", Impact::incomparable);
  setup.add(kProgram, "gtime", report.at("run").at("gtime_version"));
  setup.add(kProgram, "Processes", std::to_string(report.at("processes").size()),
            Impact::incomparable);
  return setup.take();
}

}  // namespace gtime::diff
