#pragma once

// The GPU calls that steps.cpp makes, in one form for CUDA and HIP. A call that is refused ends the
// program.

#include <cstdint>
#include <string>

namespace gtime::programs::rig {

// For each thread, before all else.
void open();
// `stream` is 0 or 1. The other calls use 0.
void launch(const std::string& name, uint64_t duration_ns, int stream);
// Launches "first", "second" and "inlined" from lines of their own, and prints each with its line.
void launch_from_three_sites();
void synchronize();

void begin_capture();
void end_capture();
void replay();

// `kind` is pageable, pinned, device, or peer for the second device.
void* allocate(const std::string& kind, size_t bytes);
// Returns whether the call succeeded.
bool copy(void* to, const void* from, size_t bytes, bool waits);
void fill(void* to, size_t bytes);

int push(const char* label);
int pop();
uint64_t start(const char* label);
void stop(uint64_t id);
void switch_profiler(bool on);

}  // namespace gtime::programs::rig
