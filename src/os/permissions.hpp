#pragma once

#include <filesystem>

namespace gtime {

// For a file that is about to take the place of `old`, if that exists: gives it the same mode and
// access control list and, where allowed, owner and group, so that nobody new can read it. Throws
// std::system_error.
void copy_permissions(const std::filesystem::path& old, const std::filesystem::path& replacement);

}  // namespace gtime
