#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "config/settings.hpp"

namespace gtime::attach {

// The process that has this id, or a thread with it. Throws BadSetting.
pid_t parse_process(const std::string& text);

std::vector<std::string> command_of(pid_t pid);

// Those of the process and its descendants that use a GPU, and that --ranks includes. Throws
// inject::Refusal if there is none.
std::vector<pid_t> find_targets(pid_t root, const Settings& settings);

}  // namespace gtime::attach
