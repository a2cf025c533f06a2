#pragma once

// Finds a kernel again in another build of its program.

#include "diff/profile.hpp"

namespace gtime::diff {

// Demangled, without the hashes that compilers make anew for each build of a file.
std::string lasting_name(const std::string& mangled);

// Each kernel that went with the one that likely replaced it. None is in two pairs.
std::vector<std::pair<const Figures*, const Figures*>> pair_replacements(
    std::vector<const Figures*> gone, std::vector<const Figures*> come);

}  // namespace gtime::diff
