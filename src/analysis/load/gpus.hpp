#pragma once

// The GPUs of a run, what was taken out of their readings, and how far that has been checked.

#include <string>
#include <vector>

#include "analysis/load/run.hpp"

namespace gtime {

// A GPU, whichever processes used it and however they numbered it.
struct Gpu {
  std::string_view host;
  const Device* device = nullptr;
  const Calibration* calibration = nullptr;  // the one with the most samples, if any
};

std::vector<Gpu> gpus_of(const Run& run);
bool is_hip(const Gpu& gpu);
bool is_simulated(const Run& run);
const Calibration* calibration_of(const Process& process, const Device* device);

// Whether a vendor's corrections have factors that were fitted against its profiler. Without
// them, only what the run measured is taken out.
bool has_fit(std::string_view vendor);

// Whether the markers' cost was measured on this card, so that no fitted factor was needed.
bool has_measured_cost(const Gpu& gpu);

std::vector<std::string> applied_corrections(const Gpu& gpu);
bool applies(const Gpu& gpu, std::string_view correction);

// What every report of this run must say.
std::vector<std::string> accuracy_notes(const Run& run);

}  // namespace gtime
