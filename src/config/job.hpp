#pragma once

// Reads a process's rank and job from the variables of Slurm, MPI or torchrun.

#include <cstdint>
#include <map>
#include <span>
#include <string>

namespace gtime {

// A process's place in a job, by the innermost launcher that started it.
struct Job {
  int32_t rank = -1;  // -1 if no launcher gave one
  int32_t size = 0;   // 0 if unknown
  // The same in all its ranks, and fit for a file's name. Empty unless it has several.
  std::string key;
  bool key_recurs = false;  // the launcher has nothing that a later job could not have too
  bool is_restart = false;  // the launcher has started these ranks before
  std::string proxy;        // HOST:PORT of the process that started this rank, if it gives no size

  // Then `size` is only the least that it can be.
  bool may_be_larger() const { return !proxy.empty(); }
};

Job job_of(const char* const* environment, std::string_view host);
// As job_of, but if `command` is torchrun on one of several nodes, a job whose ranks are the nodes.
Job job_of_command(std::span<const std::string> command, const char* const* environment,
                   std::string_view host);

// What the user knows the job by: the outermost launcher's id. Empty outside a job.
std::string job_name(const char* const* environment);
// The variables that change which GPU runs a kernel or how it is launched.
std::map<std::string, std::string> gpu_variables(const char* const* environment);

}  // namespace gtime
