#pragma once

#include <filesystem>
#include <thread>

namespace gtime {

// Rewrites the run's heartbeat file every few seconds, to show readers on other hosts that
// gtime-run lives. It has a thread, so that a file system which hangs holds up no signal for the
// program.
std::jthread start_heartbeat(const std::filesystem::path& folder);

}  // namespace gtime
