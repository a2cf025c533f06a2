#pragma once

// What a report says of the GPUs' clocks, power and memory, over `run.last` or the whole run.

#include "analysis/load/gpu_metrics.hpp"
#include "report/json.hpp"

namespace gtime {

// Null without data.
Json gpu_metrics_json(const Run& run, const Gpu& gpu);

// The footer's lines: one for each GPU with data, or for many, one for the slowest and a total.
std::vector<std::string> gpu_metrics_texts(const Run& run);

// "1,755 of 1,980 MHz, 690 of 700 W, 71 °C, 61.2 GiB", with what is amiss. It has no energy.
std::string gpu_state_text(const GpuMetrics& metrics);
// "GPU 0", with its host if the run has several.
std::string gpu_and_host_text(const Gpu& gpu, std::span<const Gpu> all);

}  // namespace gtime
