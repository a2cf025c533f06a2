#pragma once

// The subcommands of gtime: the command line of each, and the function that runs it.

#include "analysis/load/run.hpp"
#include "common/command_line.hpp"

namespace gtime {

Command report_command();
Command export_command();
Command diff_command();
Command top_command();
Command serve_command();
Command pause_command();
Command resume_command();
Command inspect_command();
Command doctor_command();

// Each returns the exit status, or throws.
int run_report(const CommandLine& line);
int run_export(const CommandLine& line);
int run_diff(const CommandLine& line);
int run_top(const CommandLine& line);
int run_serve(const CommandLine& line);
int run_pause(const CommandLine& line);
int run_resume(const CommandLine& line);
int run_inspect(const CommandLine& line);
int run_doctor(const CommandLine& line);

// The folders that the command line names, or else the newest run here. Throws BadSetting.
std::vector<std::filesystem::path> named_folders(const CommandLine& line);

// That run, as the line's view and filters leave it. Throws std::runtime_error.
Run load_named_run(const CommandLine& line);

}  // namespace gtime
