#pragma once

// Reads the totals files of a run's processes in parallel, and tells which processes still live.

#include "analysis/load/run.hpp"
#include "record/folder/run_folder.hpp"

namespace gtime {

struct ProcessFile {
  std::filesystem::path path;
  const Manifest* manifest = nullptr;  // of its folder
  std::optional<Process> process;
  std::string error;  // if it could not be read
};

// Fills in `process` or `error` of each. Throws NewerFormat.
void read_processes(std::vector<ProcessFile>& files, const LoadOptions& options);

}  // namespace gtime
