#include "config/settings.hpp"

#include <fmt/format.h>

#include <array>
#include <cstring>

#include "config/output_path.hpp"

namespace gtime {
namespace {

using Scope = Setting::Scope;
using Form = Setting::Form;

constexpr std::string_view kVariablePrefix = "GTIME_";
constexpr uint64_t kMinRunBytes = uint64_t{1} << 20;
constexpr size_t kMaxRunIdBytes = 128;

constexpr auto kDimensionNames =
    std::to_array<std::string_view>({"kernel", "shape", "stream", "device", "process", "graph",
                                     "range", "site", "rank", "variant", "op", "module", "stack"});
constexpr auto kSortKeyNames = std::to_array<std::string_view>(
    {"total", "launches", "mean", "median", "p99", "min", "max", "name"});
constexpr auto kGraphModeNames = std::to_array<std::string_view>({"sampled", "every", "whole"});
constexpr auto kTimingModeNames = std::to_array<std::string_view>({"auto", "events", "stamps"});

size_t position_among(std::span<const std::string_view> names, std::string_view text) {
  return parse_choice(text, std::vector(names.begin(), names.end()));
}

bool says_off(std::string_view text) {
  return std::ranges::count(std::array{"off", "none", "no", "false"}, lowercase(text)) > 0;
}

void add_patterns(std::vector<NamePattern>& patterns, std::string_view text) {
  for (const std::string_view line : split(text, "\n")) patterns.emplace_back(line);
}

template <bool Settings::*kField>
void parse_toggle(Settings& settings, std::string_view text) {
  settings.*kField = parse_switch(text);
}

void parse_run_id(Settings& settings, std::string_view text) {
  if (text.size() > kMaxRunIdBytes) {
    throw BadSetting(fmt::format("a run id has at most {} bytes", kMaxRunIdBytes));
  }
  settings.run_id = text;
}

void parse_max_size(Settings& settings, std::string_view text) {
  settings.max_size_bytes = parse_bytes(text);
  if (settings.max_size_bytes < kMinRunBytes) {
    throw BadSetting(fmt::format("{} is too small; the least is 1MiB", text));
  }
}

void parse_by(Settings& settings, std::string_view text) {
  for (const std::string_view key : split(text, ", \n")) {
    // Rows are always split by kernel, so that key adds nothing.
    const size_t choice = position_among(kDimensionNames, key);
    if (choice > 0) settings.view.by.insert(static_cast<Dimension>(choice - 1));
  }
}

void parse_sort(Settings& settings, std::string_view text) {
  settings.view.sort = static_cast<SortKey>(position_among(kSortKeyNames, text));
}

void parse_top(Settings& settings, std::string_view text) {
  const uint64_t rows = lowercase(text) == "all" ? 0 : parse_count(text);
  settings.view.top = rows == 0 ? SIZE_MAX : rows;
}

constexpr auto kSettings =
    std::to_array<Setting>(
        {
            {"include", Scope::measure, Form::list, "PATTERN", "",
             "Keep only kernels whose name matches; may be repeated",
             [](Settings& s, std::string_view text) { add_patterns(s.names.include, text); }},
            {"exclude", Scope::measure, Form::list, "PATTERN", "",
             "Leave out kernels whose name matches; may be repeated",
             [](Settings& s, std::string_view text) { add_patterns(s.names.exclude, text); }},
            {"devices", Scope::measure, Form::list, "LIST", "",
             "Time only on these devices, such as 0,2-3",
             [](Settings& s, std::string_view text) {
               if (lowercase(text) != "all") s.devices = parse_devices(text);
             }},
            {"ranks", Scope::measure, Form::list, "LIST", "",
             "Record only these ranks of a job, such as 0,8-15",
             [](Settings& s, std::string_view text) {
               if (lowercase(text) != "all") s.ranks = parse_numbers(text, "rank", kMaxRanks - 1);
             }},
            {"range", Scope::measure, Form::list, "PATTERN", "",
             "Time only within NVTX or ROCTx ranges whose label matches; may be repeated",
             [](Settings& s, std::string_view text) { add_patterns(s.ranges, text); }},
            {"delay", Scope::measure, Form::value, "TIME", "",
             "Time nothing for this long after the start, such as 30s",
             [](Settings& s, std::string_view text) { s.delay_ns = parse_duration(text); }},
            {"record-for", Scope::measure, Form::value, "TIME", "",
             "Time only for this long; the program goes on",
             [](Settings& s, std::string_view text) { s.record_for_ns = parse_duration(text); }},
            {"profiler-api", Scope::measure, Form::toggle, "", "",
             "Time only between cudaProfilerStart and cudaProfilerStop, or HIP's",
             parse_toggle<&Settings::profiler_api>},
            {"paused", Scope::measure, Form::toggle, "", "", "Time nothing until gtime resume",
             parse_toggle<&Settings::paused>},
            {"skip", Scope::measure, Form::value, "N", "0",
             "Do not time the first N launches of each kernel",
             [](Settings& s, std::string_view text) { s.skip = parse_count(text, 0, INT64_MAX); }},
            {"max-timed", Scope::measure, Form::value, "N",
             "", "Time at most N launches of each kernel",
             [](Settings& s,
                std::string_view text) { s.max_timed = parse_count(text, 0, INT64_MAX); }},
            {"min-kernel-time", Scope::measure, Form::value,
             "TIME", "", "Keep shorter launches out of the timeline, but not out of the totals",
             [](Settings& s, std::string_view text) { s.min_kernel_ns = parse_duration(text); }},
            {"stacks", Scope::measure, Form::toggle,
             "", "", "Take the stack of every launch, for --by site",
             parse_toggle<&Settings::stacks>},
            {"no-copies", Scope::measure, Form::toggle,
             "", "", "Neither time nor count copies and memsets",
             parse_toggle<&Settings::no_copies>},
            {"no-ranges", Scope::measure, Form::toggle,
             "", "", "Leave the program's NVTX and ROCTx ranges alone",
             parse_toggle<&Settings::no_ranges>},
            {"max-overhead", Scope::measure, Form::value_or_off, "PERCENT",
             "", "Count every launch, and time as many as this slowdown pays for: 1%, say, or off",
             [](Settings& s, std::string_view text) {
               s.max_overhead = parse_percent(text, 0.01, 100);
             }},
            {"sample", Scope::measure, Form::value, "N", "1",
             "Count every launch, and time one in N at random",
             [](Settings& s, std::string_view text) {
               s.sample_one_in = static_cast<uint32_t>(parse_count(text, 1, kMaxOneIn));
             }},
            {"timing", Scope::measure, Form::value, "MODE", "auto",
             "auto picks each launch's marker; events launches no kernel of gtime's own; stamps "
             "uses gtime's one-thread kernels wherever harmless: truest, but can be slower. "
             "On HIP, stamps are the runtime's own timestamps",
             [](Settings& s, std::string_view text) {
               s.timing = static_cast<TimingMode>(position_among(kTimingModeNames, text));
             },
             kTimingModeNames},
            {"graphs", Scope::measure, Form::value, "MODE", "sampled",
             "Time a graph's kernels in sampled replays or in every one, or only the whole graph",
             [](Settings& s, std::string_view text) {
               s.graphs = static_cast<GraphMode>(position_among(kGraphModeNames, text));
             },
             kGraphModeNames},
            {"graph-memory", Scope::measure, Form::value, "SIZE", "512MiB",
             "Most memory for the instrumented copies of a process's graphs",
             [](Settings& s, std::string_view text) { s.graph_memory_bytes = parse_bytes(text); }},
            {"queues", Scope::measure, Form::value, "N", "",
             "Give the program N hardware queues, up to 32 (sets CUDA_DEVICE_MAX_CONNECTIONS and "
             "GPU_MAX_HW_QUEUES)",
             [](Settings& s, std::string_view text) {
               s.queues = static_cast<uint32_t>(parse_count(text, 1, kMaxQueues));
             }},
            {"pool-size", Scope::measure, Form::value, "N", "16384",
             "Most timed launches in flight in one context",
             [](Settings& s, std::string_view text) {
               s.pool_pairs = static_cast<uint32_t>(parse_count(text, 2, uint64_t{1} << 20));
             }},
            {"output", Scope::store, Form::value, "DIR", "",
             "The run folder, by default PROGRAM-DATE-TIME.gtime; %h host, %p process, %j job",
             [](Settings& s, std::string_view text) {
               check_output_pattern(text);
               s.output = text;
             }},
            {"overwrite", Scope::store, Form::toggle, "", "",
             "Replace a run that the folder already holds", parse_toggle<&Settings::overwrite>},
            {"run-id", Scope::store, Form::value, "ID", "",
             "Commands with one id and folder share a run", parse_run_id},
            {"max-size", Scope::store, Form::value, "SIZE", "256MiB",
             "Past this size the run's oldest timeline goes; totals stay", parse_max_size},
            {"flush-interval", Scope::store, Form::value, "TIME", "100ms",
             "How often each process writes; raise it to spare a network file system",
             [](Settings& s, std::string_view text) {
               s.flush_ns = parse_duration_within(text, "100ms", "10min");
             }},
            {"hang-after", Scope::store, Form::value_or_off, "TIME", "",
             "Report a launch that has not finished after this long: 60s, say, or off",
             [](Settings& s, std::string_view text) {
               s.hang_after_ns = parse_duration_within(text, "100ms", "1000h");
             }},
            {"keep-arguments", Scope::store, Form::toggle, "", "",
             "Record the whole command line, with any secrets in it",
             parse_toggle<&Settings::keep_arguments>},
            {"quiet", Scope::store, Form::toggle, "", "", "Print no summary, only warnings",
             parse_toggle<&Settings::quiet>},
            {"by", Scope::view, Form::list, "KEYS", "",
             "Split each kernel's row by any of op, module, stack, site, range, shape, variant, "
             "stream, device, process, rank and graph",
             parse_by, kDimensionNames},
            {"sort", Scope::view, Form::value, "KEY", "total",
             "Sort by total, launches, mean, median, p99, min, max or name", parse_sort,
             kSortKeyNames},
            {"top", Scope::view, Form::value, "N", "",
             "Show the first N rows, or all; by default as many as fit the summary", parse_top},
            {"last", Scope::view, Form::value, "TIME", "",
             "Show only the end of the run, such as 5m",
             [](Settings& s,
                std::string_view
                    text) { s.view.last_ns = parse_duration_within(text, "1s", "100000h"); }},
            {"steady", Scope::view, Form::toggle, "", "",
             "Show only the steady steps, without set-up and warm-up",
             [](Settings& s, std::string_view text) { s.view.steady = parse_switch(text); }},
            {"details", Scope::view, Form::toggle, "", "",
             "Also show the copies, the host's waits, the card, and how all was measured",
             [](Settings& s, std::string_view text) { s.view.details = parse_switch(text); }},
            {"full-names", Scope::view, Form::toggle, "", "", "Do not shorten kernel names",
             [](Settings& s, std::string_view text) { s.view.full_names = parse_switch(text); }},
            {"raw", Scope::view, Form::toggle, "", "",
             "Show what the events read, with nothing taken out",
             [](Settings& s, std::string_view text) { s.view.raw = parse_switch(text); }},
            {"latency", Scope::view, Form::toggle, "", "",
             "Show each kernel's time in launch calls, delay to its start, and loading",
             [](Settings& s, std::string_view text) { s.view.latency = parse_switch(text); }},
        });

void read_setting(const Setting& setting, const SettingTexts& flags, const char* const* environment,
                  Settings& settings) {
  const auto flag = flags.find(setting.name);
  const bool by_flag = flag != flags.end();
  const std::string_view given =
      trimmed(by_flag ? flag->second : find_variable(environment, setting.variable()).value_or(""));
  if (setting.form == Form::value_or_off && says_off(given)) return;
  try {
    if (by_flag && given.empty()) throw BadSetting("the value is empty");
    const std::string_view text = given.empty() ? setting.default_text : given;
    if (!text.empty()) setting.parse(settings, text);
  } catch (const BadSetting& bad) {
    throw BadSetting(
        fmt::format("{}: {}{}", by_flag ? setting.flag() : setting.variable(), bad.what(),
                    setting.form == Form::value_or_off ? "; for none, write off" : ""));
  }
  if (!given.empty() && setting.scope == Scope::measure) {
    settings.recorded.emplace(lowercase(setting.variable().substr(kVariablePrefix.size())),
                              joined(split(given, "\n"), "\n"));
  }
}

}  // namespace

std::string Setting::flag() const { return fmt::format("--{}", name); }

std::string Setting::variable() const {
  std::string variable(kVariablePrefix);
  for (const char c : name) variable += c == '-' ? '_' : static_cast<char>(c - 'a' + 'A');
  return variable;
}

std::span<const Setting> setting_table() { return kSettings; }

Settings read_settings(const SettingTexts& flags, const char* const* environment,
                       const std::set<Scope>& scopes) {
  Settings settings;
  for (const Setting& setting : kSettings) {
    if (scopes.contains(setting.scope)) read_setting(setting, flags, environment, settings);
  }
  if (settings.no_ranges && !settings.ranges.empty()) {
    throw BadSetting("--range (GTIME_RANGE) needs the ranges that --no-ranges turns off");
  }
  return settings;
}

std::vector<const char*> environment_of(const std::string& variables) {
  std::vector<const char*> environment;
  for (const std::string_view variable : split_exactly(variables, {"\0", 1}))
    environment.push_back(variable.data());
  environment.push_back(nullptr);
  return environment;
}

std::vector<std::string> variable_names(const char* const* environment) {
  std::vector<std::string> names;
  for (; environment != nullptr && *environment != nullptr; ++environment)
    names.emplace_back(*environment, std::strcspn(*environment, "="));
  return names;
}

std::vector<std::string> misspelt_variables(const char* const* environment) {
  std::vector<std::string> known(kSettings.size());
  std::ranges::transform(kSettings, known.begin(), &Setting::variable);
  std::vector<std::string> warnings;
  for (const std::string& name : variable_names(environment)) {
    if (lowercase(name.substr(0, kVariablePrefix.size())) != lowercase(kVariablePrefix)) continue;
    if (name == kWarnedVariable || name == kStartedVariable || name == kRankSlotVariable ||
        name == kCollectorVariable || std::ranges::find(known, name) != known.end())
      continue;
    warnings.push_back(fmt::format("{} is not a setting and is ignored; did you mean {}?", name,
                                   nearest(name, known)));
  }
  std::ranges::sort(warnings);
  return warnings;
}

std::optional<std::string_view> find_variable(const char* const* environment,
                                              std::string_view name) {
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    const std::string_view entry = *environment;
    if (entry.starts_with(name) && entry.substr(name.size()).starts_with('=')) {
      return entry.substr(name.size() + 1);
    }
  }
  return std::nullopt;
}

std::string warned_mark(const std::vector<std::string>& warnings) {
  return fmt::format("{:x}", std::hash<std::string>()(joined(warnings, "\n")));
}

}  // namespace gtime
