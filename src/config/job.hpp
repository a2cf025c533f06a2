#pragma once

// What job launchers and GPU runtimes say in the environment.

#include <cstdint>
#include <map>
#include <string>

namespace gtime {

// Empty outside a job.
std::string job_id(const char* const* environment);
// -1 outside a job of several ranks.
int32_t job_rank(const char* const* environment);
// The variables that change which GPU runs a kernel or how it is launched.
std::map<std::string, std::string> gpu_variables(const char* const* environment);

}  // namespace gtime
