#pragma once

// What kernels.hip holds. It is compiled twice, the second time for the per-thread default stream.

#include <cstdint>

struct ihipStream_t;

namespace gtime::programs {

// Null for a name that is not "work", "other" or "brief".
const void* stub_named(const char* name);

// Both use <<<>>> on the null stream, with 64 threads a block.
void launch_template(unsigned blocks, uint64_t duration_ns);
void launch_per_thread(unsigned blocks, uint64_t duration_ns);

}  // namespace gtime::programs
