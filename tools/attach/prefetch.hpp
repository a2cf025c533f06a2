#pragma once

#include <sys/types.h>

#include <vector>

namespace gtime::attach {

// Reads the unwind tables and symbols of the processes' libraries into the page cache, for up to a
// second. Otherwise a launching thread waits for the disk or the network at its first call stack.
void prefetch_unwind_tables(const std::vector<pid_t>& processes);

}  // namespace gtime::attach
