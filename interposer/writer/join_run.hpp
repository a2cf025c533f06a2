#pragma once

#include "startup/startup.hpp"

namespace gtime {

// Creates or joins the run folder that this process writes to, and returns it. If the folder holds
// another run, this one goes beside it. Throws std::runtime_error.
std::filesystem::path join_run(const Startup& startup, const ProcessInfo& process);

}  // namespace gtime
