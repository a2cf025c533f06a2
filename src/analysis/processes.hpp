#pragma once

#include "analysis/run.hpp"

namespace gtime {

// Whether a process that cannot be asked is taken to live, when it writes at least every
// `every_ns`.
bool was_heard_lately(int64_t at_unix_ns, int64_t every_ns = 0);

struct ProcessFile {
  std::filesystem::path path;
  std::optional<Process> process;
  std::string error;  // if it could not be read
};

// Reads the files side by side. Throws NewerFormat.
void read_processes(std::vector<ProcessFile>& files, const Needs& needs);

}  // namespace gtime
