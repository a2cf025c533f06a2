#pragma once

#include <string>

namespace gtime {

// The C++ name that `mangled` stands for, or `mangled` itself if it is not a mangled name.
// Takes about 100 bytes of stack for each character of the name.
std::string demangle(const std::string& mangled);

}  // namespace gtime
