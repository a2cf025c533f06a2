#pragma once

#include <cstdint>

// The times that the simulated device's packets and copies take. Round figures: none was fitted to
// a card.
namespace gtime::sim::hsa {

// A barrier packet, which is also what an event record puts on a queue.
constexpr int64_t kBarrierNs = 1'000;

constexpr int64_t kCopySetupNs = 1'000;
constexpr int64_t kCopyBytesPerNs = 50;

// A first parameter this large (69 s) is a seed or an address, not a duration.
constexpr uint64_t kKernelLimitNs = uint64_t{1} << 36;

}  // namespace gtime::sim::hsa
