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
  const std::string word = lowercase(text);
  return (key == "graphs" && word == "sampled") || (key == "timing" && word == "auto") ? "" : word;
}

Impact impact_of(std::string_view key, std::string_view value) {
  constexpr auto kFilters =
      std::to_array<std::string_view>({"include", "exclude", "devices", "ranks", "range", "delay",
                                       "record_for", "profiler_api", "skip", "max_timed"});
  if (std::ranges::count(kFilters, key) > 0 || (key == "graphs" && value == "whole"))
    return Impact::incomparable;
  return key == "max_overhead" || key == "sample" || key == "timing" ? Impact::adds_noise
                                                                     : Impact::none;
}

void add_item(Setup& setup, Group group, const std::string& title, const std::string& value,
              Impact impact = Impact::none) {
  if (value.empty()) return;
  SetupItem& item = setup[{group, clean_text(title)}];
  item.values.insert(clean_text(value));
  item.impact = std::max(item.impact, impact);
}

void add_process(Setup& setup, const Json& process) {
  for (const Json& library : process.at("libraries")) {
    const std::string file = library.at("file");
    add_item(
        setup, kLibrary, file.substr(0, file.find(".so")),
        fmt::format("{} ({} B)", file, format_count(library.at("size_bytes").get<uint64_t>())));
  }
  for (const auto& [name, value] : process.at("gpu_variables").items()) {
    add_item(setup, kSetting, name, value,
             name.ends_with("LAUNCH_BLOCKING") ? Impact::adds_noise : Impact::none);
  }
  for (const auto& [recorded_key, text] : process.at("settings").items()) {
    const std::string_view prefix = kReportFilterPrefix;
    std::string key = recorded_key.substr(recorded_key.starts_with(prefix) ? prefix.size() : 0);
    const std::string value = canonical_value(key, text);
    const Impact impact = impact_of(key, value);
    std::ranges::replace(key, '_', '-');
    add_item(setup, kSetting, "--" + key, value, impact);
  }
}

}  // namespace

Setup setup_of(const Json& report, const Settings& filters) {
  Setup setup;
  for (const Json& device : report.at("devices")) {
    add_item(setup, kMachine, "GPU",
             device.at("name").get<std::string>() + (device.at("simulated") ? " (simulated)" : ""),
             Impact::incomparable);
    add_item(setup, kMachine, "GPU card", device.at("uuid"), Impact::adds_noise);
    add_item(setup, kMachine, "Driver", device.at("driver_version"));
    add_item(setup, kMachine, "Host", device.at("host"));
    // The readings' error cancels only between runs that were corrected alike.
    const Json& calibration = device.at("calibration");
    const bool is_measured = calibration.is_object() && calibration.value("measured", false);
    add_item(setup, kMachine, "Markers' cost", is_measured ? "measured" : "assumed",
             Impact::adds_noise);
  }
  for (const Json& process : report.at("processes")) add_process(setup, process);
  for (const auto& [key, patterns] : filters.recorded)
    add_item(setup, kSetting, "--" + key, canonical_value(key, patterns), Impact::incomparable);
  add_item(setup, kSetting, "--raw", report.at("raw") ? "on" : "", Impact::incomparable);
  add_item(setup, kProgram, "gtime", report.at("run").at("gtime_version"));
  add_item(setup, kProgram, "Processes", std::to_string(report.at("processes").size()),
           Impact::incomparable);
  return setup;
}

bool has_name_filter(const Setup& setup) {
  return setup.contains({kSetting, "--include"}) || setup.contains({kSetting, "--exclude"});
}

bool has_timed_window(const Setup& setup) {
  return setup.contains({kSetting, "--delay"}) || setup.contains({kSetting, "--record-for"});
}

}  // namespace gtime::diff
