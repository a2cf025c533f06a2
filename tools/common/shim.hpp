#pragma once

// Finds libgtime.so, the shim, and has child processes preload it.

#include <filesystem>
#include <string>

namespace gtime {

inline constexpr const char* kShimFile = "libgtime.so";

// The shim that belongs to this program. Throws std::runtime_error.
std::filesystem::path find_shim();

// These change the environment that child processes inherit.
void set_variable(const std::string& name, const std::string& value);
void preload_shim(const std::filesystem::path& shim);

// Other preloads stay: some machines reach their GPU through one.
void stop_preloading_shim();
bool is_shim_preloaded();
// Takes the preload and all of gtime's variables out of the environment.
void forget_enclosing_run();

}  // namespace gtime
