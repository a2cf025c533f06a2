#pragma once

#include <string>
#include <vector>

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

// Each takes the arguments after its name, and returns the exit status or throws.
int run_report(std::vector<std::string> arguments);
int run_export(std::vector<std::string> arguments);
int run_diff(std::vector<std::string> arguments);
int run_top(std::vector<std::string> arguments);
int run_serve(std::vector<std::string> arguments);
int run_pause(std::vector<std::string> arguments);
int run_resume(std::vector<std::string> arguments);
int run_inspect(std::vector<std::string> arguments);
int run_doctor(std::vector<std::string> arguments);

}  // namespace gtime
