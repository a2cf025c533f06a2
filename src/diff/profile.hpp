#pragma once

// What gtime diff knows of each of the two runs. It is always made from a JSON report, so that a
// run and its report compare alike.

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "diff/step_profile.hpp"
#include "report/json.hpp"

namespace gtime::diff {

// A kernel's time and the launches that it covers, in a run or in a step.
struct Amount {
  std::optional<double> ns;
  double launches = 0;
};

// Of a kernel, or of all together.
struct KernelTimes {
  std::string name;
  std::string mangled;  // of the first kernel of that name
  std::string key;      // this and the next as in BuildIdentity
  std::vector<uint64_t> position;
  WorkKind kind = WorkKind::kernel;
  uint64_t launches = 0;
  bool has_uncounted = false;  // so that `launches` is a lower bound
  uint64_t covered = 0;        // by the total
  uint64_t in_graph = 0;       // timed only as part of a graph
  std::optional<double> total_ns;
  double ci95_ns = 0;  // from sampling alone
  std::optional<double> median_ns;
  double max_ns = 0;
  Amount per_step;

  bool is_in_steps() const { return per_step.launches > 0; }
  double in_graph_share() const {
    return static_cast<double>(in_graph) / static_cast<double>(std::max<uint64_t>(1, launches));
  }
};

struct TimeKind {
  const char* key;
  const char* title;
};
inline constexpr auto kTimeKinds = std::to_array<TimeKind>({{"wall", "Wall time"},
                                                            {"busy", "Busy"},
                                                            {"idle", "Idle"},
                                                            {"copy", "Copies"},
                                                            {"launch", "Launch calls"},
                                                            {"load", "Loading code"}});

// What it means for a comparison if the runs differ in an item of their setup.
enum class Impact { none, adds_noise, incomparable };

// The GPU, the driver, a library or a setting.
struct SetupItem {
  std::set<std::string> values;  // processes and devices that agree make one
  Impact impact = Impact::none;
};
// A group, for the order, and a title.
using SetupKey = std::pair<int, std::string>;
using Setup = std::map<SetupKey, SetupItem>;

// Among kTimeKinds.
inline constexpr size_t kWallTime = 0;
inline constexpr size_t kBusyTime = 1;
inline constexpr size_t kIdleTime = 2;

struct Profile {
  std::string path;
  std::string command;
  bool is_simulated = false;
  bool has_killed_workers = false;
  bool is_steady = false;      // cut to its steps by --steady
  bool lacks_steps = false;    // though its gtime looked for them
  bool has_operators = false;  // in place of its kernels
  Setup setup;
  std::optional<StepProfile> steps;
  std::array<std::optional<double>, kTimeKinds.size()> times_ns;
  KernelTimes all;
  // Of all graphs, as wholes; without a time if they hold work that is left out.
  KernelTimes replays;
  uint64_t launches_in_replays = 0;
  // All launches, and those that no filter, limit or window left out.
  uint64_t launches = 0;
  uint64_t selected = 0;
  uint64_t outside_window = 0;                 // launches
  std::map<std::string, KernelTimes> kernels;  // by name
  std::set<std::string> split_graphs;          // whose time is all in their kernels' rows
  std::vector<std::string> flaws;              // each keeps a gate from judging it

  double selected_share() const {
    return launches > 0 ? static_cast<double>(selected) / static_cast<double>(launches) : 0;
  }
};

// From a run's folder or a report's file. Throws std::runtime_error, naming it.
// Of the settings, the name filters, --steady and --by op count.
Profile load_profile(const std::filesystem::path& path, const Settings& filters);

// What a report says of the machine, the libraries and the settings, each in one spelling.
Setup setup_of(const Json& report, const Settings& filters);
// Whether --delay or --record-for was given.
bool has_timed_window(const Setup& setup);
// Whether --include or --exclude was given, to the recording or later.
bool has_name_filter(const Setup& setup);

}  // namespace gtime::diff
