#pragma once

#include <cstdint>

namespace gtime::sim::hsa {

struct Queue;

// Hands the timeline the packets written to the queue, up to that index.
void ring_doorbell(Queue& queue, uint64_t last_index);

}  // namespace gtime::sim::hsa
