#include "analysis/findings/findings.hpp"

#include <algorithm>

#include "analysis/findings/rules.hpp"
#include "names/python_files.hpp"
#include "names/text.hpp"

namespace gtime {
namespace {

std::optional<Framework> framework_of_file(std::string_view path) {
  const std::string_view package = installed_package_of(path);
  if (package == "torch" || file_name_of(path).starts_with("libtorch")) return Framework::pytorch;
  if (package.starts_with("jax")) return Framework::jax;
  if (package.starts_with("cupy")) return Framework::cupy;
  return std::nullopt;
}

bool has_amd_device(const ProcessRecord& record) {
  const auto is_hip = [](const auto& device) { return device.second.vendor == kHipVendor; };
  return std::ranges::any_of(record.devices, is_hip);
}

// The native stacks first, since a JAX program may load its data with PyTorch.
Framework framework_of(const ProcessRecord& record) {
  for (const auto& [id, module] : record.modules) {
    if (const auto found = framework_of_file(module.path)) return *found;
  }
  for (const auto& [id, frame] : record.python_frames) {
    if (const auto found = framework_of_file(frame.file)) return *found;
  }
  if (!record.python_frames.empty()) return Framework::other;
  return has_amd_device(record) ? Framework::hip : Framework::cuda;
}

}  // namespace

std::vector<Finding> findings_of(const Run& run) {
  const Process* process = run.main_process();
  if (process == nullptr) return {};
  CallSites sites;
  const StepAnalysis& steps = *process->steps;
  const FindingInput input{run, *process, process->record, steps, sites};
  std::vector<Finding> findings;
  add_host_findings(findings, input);
  add_kernel_findings(findings, input);
  add_gpu_findings(findings, input);
  const Framework framework = framework_of(process->record);
  for (Finding& finding : findings) {
    finding.framework = framework;
    finding.is_on_amd = has_amd_device(process->record);
    if (std::holds_alternative<FirstLaunches>(finding.evidence)) continue;
    finding.at_stake_ns = std::min(finding.at_stake_ns, steps.without_own_cost_ns());
    finding.share = finding.at_stake_ns / steps.without_own_cost_ns();
    finding.steps = steps.repeats ? steps.steps.size() : 0;
  }
  std::ranges::stable_sort(findings, std::greater(), &Finding::share);
  return findings;
}

}  // namespace gtime
