#pragma once

// What Linux says about the clocks, this host, this process and others.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "record/schema/schema.hpp"

namespace gtime {

int64_t unix_now_ns();
int64_t monotonic_now_ns();
// Twelve hexadecimal digits that differ from call to call and from host to host.
std::string random_id();

std::string host_name();
int32_t this_thread_id();
ProcessIdentity this_process();
// As this process sees it, although it may be in a container.
ProcessIdentity other_process(int32_t pid);
// With a zero byte after each argument.
std::string raw_command_line();
// The GPU drivers and libraries that this process has mapped.
std::vector<Library> loaded_gpu_libraries();
// The threads that keep this process alive after its main thread has ended; else no value.
std::optional<int> threads_outliving_main();
// Whether a debugger is attached.
bool is_being_traced();

// No value if the process is on another host, in another container or hidden.
std::optional<bool> is_alive(const ProcessIdentity& process);
// Whether a process that is_alive cannot see is taken to live, given the time of its last write and
// that it writes at least every `every_ns`.
bool has_recent_heartbeat(int64_t at_unix_ns, int64_t every_ns = 0);

}  // namespace gtime
