#pragma once

// The steady steps that an export shows, with times from the start of the run.

#include "export/export.hpp"

namespace gtime {

struct StepSlice {
  size_t number = 0;  // among the process's steady steps, from 1
  Period time;        // on the GPU
  const Step* step = nullptr;

  const char* name() const { return step->is_slow ? "Slow step" : "Step"; }
};

// Those that overlap the export's period. None if the process has no repeating step.
std::vector<StepSlice> step_slices(const ExportJob& job, const Process& process);

// Of the main process's usual steps, or else of its slow ones, the nearest to their median.
std::optional<StepSlice> typical_step(const ExportJob& job, bool is_slow);

}  // namespace gtime
