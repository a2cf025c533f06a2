#pragma once

// Reads the totals files of a run's processes in parallel, and tells which processes still live.

#include "analysis/load/run.hpp"

namespace gtime {

// A container whose process 1, and so every other, has ended. A later one may get its namespace.
struct EndedContainer {
  std::string pid_space;
  int64_t at_unix_ns = 0;
};

struct ProcessFile {
  std::filesystem::path path;
  EndedContainer ended;
  std::optional<Process> process;
  std::string error;  // if it could not be read
};

// Fills in `process` or `error` of each. Throws NewerFormat.
void read_processes(std::vector<ProcessFile>& files, const LoadOptions& options);

}  // namespace gtime
