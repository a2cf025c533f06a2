#pragma once

// The subcommands of gtime, and what those that read a run share.

#include "analysis/load/run.hpp"
#include "common/command_line.hpp"

namespace gtime {

Command attach_command();
// For the Python package.
Command record_block_command();
Command report_command();
Command export_command();
Command diff_command();
Command top_command();
Command serve_command();
Command pause_command();
Command resume_command();
Command inspect_command();
Command doctor_command();

// The folders that the command line names, or else the newest run here. Throws BadSetting.
std::vector<std::filesystem::path> named_folders(const CommandLine& line);

// That run, as the line's view and filters leave it. Throws std::runtime_error.
Run load_named_run(const CommandLine& line);

}  // namespace gtime
