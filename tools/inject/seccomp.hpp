#pragma once

#include "inject/remote_process.hpp"

namespace gtime::inject {

// A seccomp filter may kill a process for a system call, as systemd's do. For a thread that is
// stopped: throws Refusal unless its filters are known to spare it for those that gtime makes.
void check_seccomp(pid_t process, pid_t thread);

}  // namespace gtime::inject
