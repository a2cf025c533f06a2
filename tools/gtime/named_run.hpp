#pragma once

#include "analysis/run.hpp"
#include "common/command_line.hpp"

namespace gtime {

// The folders that the command line names, or else the newest run here. Throws BadSetting.
std::vector<std::filesystem::path> named_folders(const CommandLine& line);

// That run, as the line's view and filters leave it. Throws std::runtime_error.
Run load_named_run(const CommandLine& line);

}  // namespace gtime
