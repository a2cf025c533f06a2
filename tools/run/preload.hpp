#pragma once

#include <filesystem>

#include "common/command_line.hpp"
#include "record/schema/schema.hpp"

namespace gtime {

// Sets the variables that make child processes load the shim and join the run.
void export_run(const std::filesystem::path& shim, const CommandLine& line,
                const std::filesystem::path& folder, const RunInfo& run);

}  // namespace gtime
