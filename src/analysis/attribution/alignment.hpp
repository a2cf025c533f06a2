#pragma once

// Pairs the launches of a backward pass with the forward ones that they differentiate. Autograd
// runs its nodes in the opposite order of their making, so the two sequences can be aligned.

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace gtime {

struct AlignedLaunch {
  // A bit for each kind of node: that which it is of, or those which its operators make.
  using Kinds = unsigned __int128;
  static constexpr size_t kMaxKinds = 128;

  Kinds kinds = 0;
  uint64_t flops = 0;  // a product and its two gradients have as many

  auto operator<=>(const AlignedLaunch&) const = default;  // NOLINT(modernize-use-nullptr)
};

// For each backward launch, the index of its forward one, if it has one. Both are in the order of
// their calls, with fewer than 65,535 forward. Time and memory go with the product of their
// lengths.
using Alignment = std::vector<std::optional<uint32_t>>;
Alignment align_passes(std::span<const AlignedLaunch> forward,
                       std::span<const AlignedLaunch> backward);

}  // namespace gtime
