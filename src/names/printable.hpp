#pragma once

#include <string>
#include <string_view>

namespace gtime {

// Makes text from a run, which can hold anything, safe to print. These write what could steer a
// terminal as \xNN; the first does so for all that is not ASCII, which makes bytes and columns the
// same.
std::string printable_ascii(std::string_view text);
std::string printable(std::string_view text);

}  // namespace gtime
