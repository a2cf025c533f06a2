#pragma once

#include <span>
#include <string>
#include <vector>

namespace gtime {

inline constexpr size_t kMaxCommandBytes = 2048;

// What a run keeps of a command line by default. A secret can be written in too many ways to look
// for, so *** replaces all but the program, its script or module, the names of options, numbers
// and paths that exist. Past kMaxCommandBytes, a last word counts the arguments that are left out.
std::vector<std::string> with_secrets_masked(std::span<const std::string> command);

// Whether it is one word that could name a program, such as ./app or ray::Worker.
bool is_program_name(std::string_view word);

}  // namespace gtime
