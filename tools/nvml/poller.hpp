#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <string>

namespace gtime::nvml {

// Sleeps for that long, or returns false as soon as the program has ended.
using Sleep = std::function<bool(std::chrono::milliseconds)>;

// Samples the GPUs that the run uses on this host, into the run's folder, until `sleep` says no.
// Its processes descend from `runner`. Of all who call it for one run in one host or container, one
// polls and the others wait to take over. NVML is not loaded until a process has launched on an
// NVIDIA GPU. A call of NVML's may never return.
void poll_gpus(const std::filesystem::path& folder, const std::string& run_id, int32_t runner,
               const Sleep& sleep);

}  // namespace gtime::nvml
