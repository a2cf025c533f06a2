#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "record/reader.hpp"
#include "record/schema.hpp"

namespace gtime {

enum class State { running, finished, killed };
std::string_view name_of(State state);

struct Process {
  ProcessRecord record;  // with the launches that will never finish counted as lost
  ProcessFacts facts;
  State state = State::finished;
};

// A run as it stood when it was read.
struct Run {
  std::filesystem::path folder;
  RunFacts facts;
  std::optional<RunEnd> end;
  std::vector<Process> processes;  // in the order of their first launches
  State state = State::finished;
  bool complete = false;  // every process finished, and every launch was counted
  int64_t wall_ns = 0;
  std::vector<std::string> warnings;

  // When the run began, on the clock of that process's timeline.
  int64_t start_ns(const Process& process) const;
  // Whether the setting was given when the run was recorded, or to the command that read it.
  bool has_setting(const std::string& key) const;
};

// Comes before the key of a name filter that was applied on reading.
inline constexpr const char* kOnReading = "report_";

// Shows as much as can be read, with a warning for the rest. Throws std::runtime_error if the
// folder holds no run or one of a newer format.
Run load_run(const std::filesystem::path& folder);

}  // namespace gtime
