#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "record/schema.hpp"

namespace gtime {

// Runs the program to its end, passing on the signals that are sent to this process. Throws
// CannotRun and std::system_error.
RunEnd run_program(const std::filesystem::path& program, std::vector<std::string> arguments);

// Ends this process as the program ended, so that a shell sees the same status or signal.
int mirror(const RunEnd& end);

}  // namespace gtime
