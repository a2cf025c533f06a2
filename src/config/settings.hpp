#pragma once

// All of gtime's settings, each of which is both a flag and a GTIME_ variable, and their parsing.

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "config/name_filter.hpp"
#include "config/values.hpp"

namespace gtime {

inline constexpr uint32_t kMaxOneIn = 10'000'000;
inline constexpr uint32_t kMaxQueues = 32;
inline constexpr int32_t kMaxRanks = 1 << 20;
inline constexpr const char* kCudaQueuesVariable = "CUDA_DEVICE_MAX_CONNECTIONS";
inline constexpr const char* kHipQueuesVariable = "GPU_MAX_HW_QUEUES";

enum class Dimension {
  shape,
  stream,
  device,
  process,
  graph,
  range,
  site,
  rank,
  variant,
  op,
  module,
  stack
};
// Those that need a launch's stack, and those that also put it in the tree of origins.
inline constexpr std::array kStackDimensions = {Dimension::module, Dimension::stack,
                                                Dimension::site, Dimension::op};
inline bool needs_stacks(const std::set<Dimension>& by) {
  return std::ranges::any_of(kStackDimensions, [&](Dimension each) { return by.contains(each); });
}
// Those whose trees are deep, and have FLOPs.
inline bool is_of_model(const std::set<Dimension>& by) {
  return by.contains(Dimension::op) || by.contains(Dimension::module) ||
         by.contains(Dimension::stack);
}
inline bool has_origins(const std::set<Dimension>& by) {
  return by.contains(Dimension::range) || needs_stacks(by);
}

enum class GraphMode { sampled, every, whole };
enum class TimingMode { automatic, events, stamps };
enum class SortKey { total, launches, mean, median, p99, min, max, name };

// How a run is shown.
struct View {
  std::set<Dimension> by;
  SortKey sort = SortKey::total;
  std::optional<size_t> top;  // unset: each format's own default
  bool full_names = false;
  bool raw = false;
  bool latency = false;
  bool details = false;
  bool steady = false;
  std::optional<int64_t> last_ns;  // only the end of the run
};

struct Settings {
  NameFilter names;
  std::vector<int> devices;         // empty: all
  std::vector<NamePattern> ranges;  // empty: within any range or none
  std::optional<NumberSet> ranks;
  bool paused = false;
  int64_t delay_ns = 0;
  std::optional<int64_t> record_for_ns;
  bool profiler_api = false;
  int64_t min_kernel_ns = 0;
  bool stacks = false;
  bool no_ranges = false;
  bool no_copies = false;
  uint64_t skip = 0;
  std::optional<uint64_t> max_timed;
  std::optional<double> max_overhead;  // a fraction
  uint32_t sample_one_in = 1;
  std::optional<uint32_t> queues;
  TimingMode timing = TimingMode::automatic;
  GraphMode graphs = GraphMode::sampled;
  uint64_t graph_memory_bytes = 0;

  std::string output;
  std::string run_id;
  bool overwrite = false;
  uint64_t max_size_bytes = 0;
  uint32_t pool_pairs = 0;
  int64_t flush_ns = 0;
  std::optional<int64_t> hang_after_ns;
  bool keep_arguments = false;
  bool quiet = false;

  View view;

  // The text of each setting that was given and that changes what is measured, by a key such as
  // "max_timed".
  std::map<std::string, std::string> recorded;

  bool samples() const { return max_overhead || sample_one_in > 1; }
  // A process outside a job counts as rank 0.
  bool records_rank(int32_t rank) const { return !ranks || ranks->contains(std::max(0, rank)); }
  bool counts_from_start() const { return delay_ns > 0 || record_for_ns; }
};

// One row of the table from which the flags, the variables and the help are made.
struct Setting {
  enum class Scope { measure, store, view };
  enum class Form { toggle, value, value_or_off, list };

  std::string_view name;
  Scope scope;
  Form form;
  std::string_view value_name;
  std::string_view default_text;
  std::string_view help;
  void (*parse)(Settings&, std::string_view);
  std::span<const std::string_view> choices = {};  // for a shell to complete

  std::string flag() const;
  std::string variable() const;
};

std::span<const Setting> setting_table();

// Text by setting name. The values of a repeated flag are on a line each, as in its variable.
using SettingTexts = std::map<std::string, std::string, std::less<>>;

// Reads the settings of the given scopes: from `flags` where given there, else from the variables
// in `environment`. Throws BadSetting, naming the flag or variable.
Settings read_settings(const SettingTexts& flags, const char* const* environment,
                       const std::set<Setting::Scope>& scopes);

// For variables with a zero byte after each. It points into them.
std::vector<const char*> environment_of(const std::string& variables);

std::vector<std::string> variable_names(const char* const* environment);

// A warning for each variable that looks like gtime's and is not.
std::vector<std::string> misspelt_variables(const char* const* environment);

// A variable's value, found without getenv, which shells replace with their own.
std::optional<std::string_view> find_variable(const char* const* environment,
                                              std::string_view name);

// A hash of the warnings about settings that a parent has shown, so that its children need not.
inline constexpr const char* kWarnedVariable = "GTIME_WARNED";
std::string warned_mark(const std::vector<std::string>& warnings);
// When the run began, in Unix nanoseconds, so that its processes share one window.
inline constexpr const char* kStartedVariable = "GTIME_STARTED";
// Under a bare preload, tells the processes of one rank from those of the same rank in a later job.
inline constexpr const char* kRankSlotVariable = "GTIME_SEAT";
// Where the collector of gtime-run takes a process's journal.
inline constexpr const char* kCollectorVariable = "GTIME_COLLECTOR";

}  // namespace gtime
