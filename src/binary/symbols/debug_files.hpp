#pragma once

// Finds debug information that is kept in a file of its own, next to the program or under
// /usr/lib/debug. Each function checks what it finds, and returns null if nothing fits.

#include "binary/symbols/host_file.hpp"

namespace gtime::binary {

std::unique_ptr<HostFile> find_by_build_id(const std::string& build_id);

// By its build id, or else by its .gnu_debuglink.
std::unique_ptr<HostFile> find_debug_file(HostFile& stripped);

// The file into which dwz moved what `file` had in common with others.
std::unique_ptr<HostFile> find_common_file(const HostFile& file, const std::string& name,
                                           const std::string& build_id);

}  // namespace gtime::binary
