#pragma once

#include <string>
#include <vector>

namespace gtime {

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
