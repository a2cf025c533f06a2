#pragma once

// Finds which kernel of one run is which of the other.

#include "diff/profile.hpp"

namespace gtime::diff {

using Kernels = std::vector<const KernelTimes*>;
using KernelPairs = std::vector<std::pair<const KernelTimes*, const KernelTimes*>>;

struct Matching {
  KernelPairs pairs;  // the same kernels, and then the replacements
  Kernels removed;
  Kernels added;
};

Matching match_kernels(const Profile& before, const Profile& after);

// Each kernel that was removed, with the one that likely replaced it. None is in two pairs.
KernelPairs pair_replacements(Kernels removed, Kernels added);

}  // namespace gtime::diff
