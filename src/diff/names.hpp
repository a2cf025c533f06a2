#pragma once

// Matches kernels between two builds of a program, in which their names may differ.

#include "diff/profile.hpp"

namespace gtime::diff {

// Demangled, without the hashes that compilers make anew for each build of a file.
std::string stable_name(const std::string& mangled);

// Each kernel that was removed, with the one that likely replaced it. None is in two pairs.
std::vector<std::pair<const KernelTimes*, const KernelTimes*>> pair_replacements(
    std::vector<const KernelTimes*> removed, std::vector<const KernelTimes*> added);

}  // namespace gtime::diff
