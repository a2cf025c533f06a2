#pragma once

// The shim's messages to the user, which go to the stderr that the program started with.

#include <atomic>
#include <string_view>

namespace gtime {

// False once the program has put another file there, which may be one that holds its data. The
// first call notes which file it is.
bool has_original_stderr() noexcept;

// Prints "gtime: MESSAGE", without stdio and without raising a signal.
void log_message(std::string_view message) noexcept;

// In a process that was not started with gtime, whose stderr is none of the user's.
inline constinit std::atomic<bool> is_log_muted = false;

}  // namespace gtime
