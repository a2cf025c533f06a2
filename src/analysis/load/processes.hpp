#pragma once

#include "analysis/load/run.hpp"

namespace gtime {

// No process outlives its first. A later container may get the same namespace.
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

// Reads the files side by side. Throws NewerFormat.
void read_processes(std::vector<ProcessFile>& files, const Needs& needs);

}  // namespace gtime
