#pragma once

// One side of a comparison. It is always made from a JSON report, so a run and its report are
// alike.

#include <array>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "report/json.hpp"

namespace gtime::diff {

// Of a kernel, or of all together.
struct Figures {
  std::string name;
  WorkKind kind = WorkKind::kernel;
  uint64_t launches = 0;
  uint64_t covered = 0;  // by the total
  std::optional<double> total_ns;
  double ci95_ns = 0;
  std::optional<double> median_ns;
  double max_ns = 0;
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

// What a difference in a fact means for a comparison.
enum class Bearing { none, on_noise, forbids };

struct Fact {
  std::string value;
  Bearing bearing = Bearing::none;
};
// A group, for the order, and a title.
using FactKey = std::pair<int, std::string>;

struct Side {
  std::string path;
  std::string command;
  bool is_simulated = false;
  std::map<FactKey, Fact> facts;
  std::array<std::optional<double>, kTimeKinds.size()> times_ns;
  Figures all;
  Figures replays;  // of all graphs, as wholes; without a time if they hold work that is left out
  uint64_t launches_in_replays = 0;
  std::map<std::string, Figures> kernels;  // by a name that outlasts a rebuild
  std::vector<std::string> flaws;          // each keeps a gate from judging it
};

// From a run's folder or a report's file. Throws std::runtime_error, naming it.
Side load_side(const std::filesystem::path& path, const Settings& filters);

// What a report says of the machine, the libraries and the settings, each in one spelling.
std::map<FactKey, Fact> facts_of(const Json& report, const Settings& filters);

}  // namespace gtime::diff
