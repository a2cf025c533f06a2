#pragma once

#include "inject/remote_process.hpp"

namespace gtime::inject {

// Throws Refusal if the process is of a kind that cannot load the shim.
void check_kind(pid_t pid, const std::vector<Mapping>& map);

// Has the process load the shim, or take the one that it has, and then call gtime_accept_attach. It
// does not wait for that call. Throws Refusal.
void load_shim(pid_t pid, const std::filesystem::path& shim);

}  // namespace gtime::inject
