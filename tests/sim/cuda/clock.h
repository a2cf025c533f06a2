#pragma once

#include <cstdint>
#include <limits>
#include <memory>

namespace gtime::sim {

constexpr int64_t kNever = std::numeric_limits<int64_t>::max();

// When a command ends: kNever for as long as it is held. The driver's lock guards the value.
using Moment = std::shared_ptr<int64_t>;
inline Moment make_moment(int64_t time_ns) { return std::make_shared<int64_t>(time_ns); }

// The device's clock: the host's monotonic one with an offset, a drift and any jumps. Every time
// in the driver is on this clock.
int64_t now_ns();

void advance_clock(uint64_t jump_ns);

// Burns host time, without a system call.
void spin_until(int64_t time_ns);

// Sleeps through most of a long wait and spins through the rest.
void wait_until(int64_t time_ns);

}  // namespace gtime::sim
