#include "config/job.hpp"

#include <charconv>
#include <initializer_list>

#include "config/settings.hpp"
#include "config/values.hpp"

namespace gtime {
namespace {

std::string_view first_of(const char* const* environment,
                          std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    const std::string_view value = trimmed(find_variable(environment, name).value_or(""));
    if (!value.empty()) return value;
  }
  return {};
}

}  // namespace

std::string job_id(const char* const* environment) {
  return std::string(first_of(environment, {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID",
                                            "TORCHELASTIC_RUN_ID", "PMIX_NAMESPACE"}));
}

int32_t job_rank(const char* const* environment) {
  // The innermost launcher first: torchrun and mpirun are often started by Slurm.
  const std::string_view text = first_of(
      environment, {"RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID"});
  int32_t rank = -1;
  return std::from_chars(text.begin(), text.end(), rank).ptr == text.end() ? rank : -1;
}

std::map<std::string, std::string> gpu_variables(const char* const* environment) {
  std::map<std::string, std::string> variables;
  for (const char* name :
       {kCudaQueuesVariable, "CUDA_DEVICE_ORDER", "CUDA_LAUNCH_BLOCKING", "CUDA_MODULE_LOADING",
        "CUDA_VISIBLE_DEVICES", "AMD_DIRECT_DISPATCH", "AMD_SERIALIZE_KERNEL", kHipQueuesVariable,
        "HIP_LAUNCH_BLOCKING", "HIP_VISIBLE_DEVICES", "HSA_OVERRIDE_GFX_VERSION",
        "ROCR_VISIBLE_DEVICES"}) {
    if (const auto value = find_variable(environment, name)) variables.emplace(name, *value);
  }
  return variables;
}

}  // namespace gtime
