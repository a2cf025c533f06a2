#include "export/step_slices.hpp"

#include <algorithm>

namespace gtime {

std::vector<StepSlice> step_slices(const ExportJob& job, const Process& process) {
  std::vector<StepSlice> slices;
  if (!process.steps || !process.steps->repeats) return slices;
  size_t number = 0;
  int64_t end_ns = 0;
  for (const Step& step : process.steps->steps) {
    const int64_t start_ns = std::max(end_ns, job.run_ns(process, step.gpu.start_ns));
    end_ns = std::max(start_ns, job.run_ns(process, step.gpu.end_ns));
    const StepSlice slice{++number, {start_ns, end_ns}, &step};
    if (slice.time.overlaps(job.period)) slices.push_back(slice);
  }
  return slices;
}

std::optional<StepSlice> typical_step(const ExportJob& job, bool is_slow) {
  const Process* process = job.run.main_process();
  if (process == nullptr) return std::nullopt;
  std::vector<StepSlice> slices = step_slices(job, *process);
  std::erase_if(slices, [&](const StepSlice& slice) {
    return slice.step->is_slow != is_slow || slice.time.from_ns < job.period.from_ns ||
           slice.time.to_ns > job.period.to_ns;
  });
  if (slices.empty()) return std::nullopt;
  const auto length_of = [](const StepSlice& slice) { return slice.time.ns(); };
  std::ranges::stable_sort(slices, {}, length_of);
  if (is_slow) return slices[slices.size() / 2];
  return std::ranges::min(slices, {}, [&](const StepSlice& slice) {
    return std::abs(slice.time.ns() - process->steps->median_ns);
  });
}

}  // namespace gtime
