#include "config/job.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <charconv>
#include <initializer_list>

#include "config/settings.hpp"
#include "config/torchrun.hpp"

namespace gtime {
namespace {

// What torchrun calls a run that was given no id.
constexpr std::string_view kNoRunId = "none";

class Launcher {
 public:
  explicit Launcher(const char* const* environment) : environment_(environment) {}

  std::string_view text(std::string_view name) const {
    return trimmed(find_variable(environment_, name).value_or(""));
  }
  bool has(std::string_view name) const { return !text(name).empty(); }
  std::string_view first_of(std::initializer_list<std::string_view> names) const {
    const auto* found = std::ranges::find_if(names, [&](auto name) { return has(name); });
    return found != names.end() ? text(*found) : "";
  }
  std::string_view batch_job() const {
    return first_of({"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID"});
  }

 private:
  const char* const* environment_;
};

// -1 unless it is a number that a rank or a size can be.
int32_t number_in(std::string_view text) {
  int32_t number = -1;
  const bool is_whole = std::from_chars(text.begin(), text.end(), number).ptr == text.end();
  return is_whole && number >= 0 && number <= kMaxRanks ? number : -1;
}

template <class... Parts>
std::string key_from(std::string_view launcher, const Parts&... parts) {
  const std::string all = fmt::format("{}", fmt::join(std::tie(parts...), "\n"));
  return fmt::format("{}-{:012x}", launcher, std::hash<std::string>()(all) & 0xFFFF'FFFF'FFFF);
}

// torchrun, and all that set the variables of torch.distributed.
Job torch_job(const Launcher& launcher, std::string_view host) {
  const std::string_view size = launcher.text("WORLD_SIZE");
  const std::string_view id = launcher.text("TORCHELASTIC_RUN_ID");
  // It lies in a folder that each torchrun makes for itself.
  const std::string_view error_file = launcher.text("TORCHELASTIC_ERROR_FILE");
  const bool is_one_node = launcher.text("LOCAL_WORLD_SIZE") == size;
  const std::string_view own_folder =
      is_one_node ? error_file.substr(0, error_file.rfind("/attempt_")) : "";
  // A restart may choose another port.
  const bool needs_port = own_folder.empty() && (id.empty() || id == kNoRunId);
  return {
      .rank = number_in(launcher.text("RANK")),
      .size = number_in(size),
      .key = key_from("torch", launcher.batch_job(), size, id, is_one_node ? host : "", own_folder,
                      launcher.text("MASTER_ADDR"), needs_port ? launcher.text("MASTER_PORT") : ""),
      .key_recurs = own_folder.empty(),
      .is_restart = number_in(launcher.text("TORCHELASTIC_RESTART_COUNT")) > 0};
}

Job open_mpi_job(const Launcher& launcher) {
  // Before Open MPI 5 the namespace has 16 bits that vary, and this has 128.
  const std::string_view random = launcher.text("OMPI_MCA_orte_precondition_transports");
  const std::string_view size = launcher.text("OMPI_COMM_WORLD_SIZE");
  return {.rank = number_in(launcher.text("OMPI_COMM_WORLD_RANK")),
          .size = number_in(size),
          .key = key_from("mpi", launcher.text("PMIX_NAMESPACE"), random, size),
          .key_recurs = random.empty()};
}

// MPICH's Hydra, and srun --mpi=pmi2.
Job pmi_job(const Launcher& launcher) {
  const std::string_view size = launcher.text("PMI_SIZE");
  return {.rank = number_in(launcher.text("PMI_RANK")),
          .size = number_in(size),
          .key = key_from("mpi", launcher.batch_job(), launcher.text("PMI_JOBID"), size),
          .key_recurs = !launcher.has("PMI_JOBID")};
}

// Hydra's -pmi-port, which gives no size. Its proxy on each host listens on a port of its own.
Job pmi_port_job(const Launcher& launcher) {
  const int32_t rank = number_in(launcher.text("PMI_ID"));
  if (rank < 0) return {};
  return {.rank = rank,
          .size = std::max(rank + 1, number_in(launcher.text("MPI_LOCALNRANKS"))),
          .key = key_from("mpi", launcher.batch_job(), launcher.text("PMI_JOBID")),
          .key_recurs = true,
          .proxy = std::string(launcher.text("PMI_PORT"))};
}

Job slurm_job(const Launcher& launcher) {
  Job job{.rank = number_in(launcher.first_of({"PMIX_RANK", "SLURM_PROCID"}))};
  const std::string_view id = launcher.text("SLURM_JOB_ID");
  const std::string_view step = launcher.first_of({"SLURM_STEP_ID", "SLURM_STEPID"});
  // These are task 0 of many, and run their commands alone.
  const bool is_batch_script = step.empty() && launcher.text("ENVIRONMENT") == "BATCH";
  const bool is_shell = launcher.has("SLURM_PTY_PORT") && isatty(STDIN_FILENO) == 1;
  if (id.empty() || is_batch_script || is_shell) return job;
  job.size = number_in(launcher.first_of({"SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"}));
  job.key = fmt::format("slurm-{}", id);
  for (const std::string_view part : {step, launcher.text("SLURM_RESTART_COUNT")}) {
    if (!part.empty()) job.key += fmt::format(".{}", part);
  }
  std::ranges::replace(job.key, '/', '_');
  return job;
}

Job if_several(Job job) {
  if (job.rank >= 0 && job.rank < job.size && (job.size > 1 || job.may_be_larger())) return job;
  return {.rank = job.rank};
}

// Its ranks are the nodes. Empty for a single one.
Job job_of_nodes(const TorchrunOptions& options, const Launcher& launcher, std::string_view host) {
  // An elastic job gives the least and the most.
  const int32_t size =
      number_in(std::string_view(options.nnodes).substr(options.nnodes.find(':') + 1));
  if (size < 2 || options.standalone) return {};
  // Under a rendezvous a node has no number yet, so it takes one that no other is likely to have.
  const int32_t rank = number_in(options.node_rank);
  const auto by_host =
      static_cast<int32_t>(kMaxRanks + std::hash<std::string_view>()(host) % (1U << 30));
  const std::string endpoint = options.rdzv_endpoint.empty()
                                   ? fmt::format("{}:{}", options.master_addr, options.master_port)
                                   : options.rdzv_endpoint;
  return {.rank = rank >= 0 ? rank : by_host,
          .size = size,
          .key = key_from("torch", launcher.batch_job(), size, options.rdzv_id, endpoint),
          .key_recurs = true};
}

}  // namespace

Job job_of(const char* const* environment, std::string_view host) {
  const Launcher launcher(environment);
  // The innermost first: torchrun and mpirun are often started by Slurm.
  const bool has_port = launcher.has("PMI_ID") && launcher.has("PMI_PORT");
  Job job = if_several(launcher.has("OMPI_COMM_WORLD_RANK") ? open_mpi_job(launcher)
                       : launcher.has("PMI_RANK")           ? pmi_job(launcher)
                       : has_port                           ? pmi_port_job(launcher)
                                                            : slurm_job(launcher));
  if (!launcher.has("RANK")) return job;
  // Pods and scripts export these too. A launcher within another can only add ranks.
  Job torch = torch_job(launcher, host);
  const bool is_inherited =
      !launcher.has("TORCHELASTIC_RUN_ID") && torch.size >= 0 && torch.size <= job.size;
  if (is_inherited) return job;
  return if_several(std::move(torch));
}

Job job_of_command(std::span<const std::string> command, const char* const* environment,
                   std::string_view host) {
  Job job = job_of(environment, host);
  // Kubeflow gives each pod a RANK too, with a WORLD_SIZE that counts the workers and not the pods.
  if (!job.key.empty() && !job.key.starts_with("torch-")) return job;
  const std::optional<TorchrunOptions> options = torchrun_options(command, environment);
  const Job nodes = options ? job_of_nodes(*options, Launcher(environment), host) : Job();
  const bool is_better = !nodes.key.empty() && (job.key.empty() || nodes.rank < kMaxRanks);
  return is_better ? nodes : job;
}

std::string job_name(const char* const* environment) {
  const Launcher launcher(environment);
  if (const std::string_view batch = launcher.batch_job(); !batch.empty())
    return std::string(batch);
  const std::string_view torch = launcher.text("TORCHELASTIC_RUN_ID");
  return std::string(!torch.empty() && torch != kNoRunId ? torch : launcher.text("PMIX_NAMESPACE"));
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
