#pragma once

// Finds what makes a run's steps slow, and the line behind it. docs/reference/findings.md gives the
// rules.

#include <variant>

#include "analysis/load/gpu_metrics.hpp"
#include "analysis/sites/call_sites.hpp"

namespace gtime {

// The evidence of each kind. Times and counts are of all the steps.

struct Idle {
  bool loads_data = false;
  bool is_site_before_launch = false;  // the site is the launch that ended each pause
};

struct HostWait {
  double waits = 0;
  bool is_copy = false;
};

struct HostBound {
  double launches = 0;
  double mean_kernel_ns = 0;
  double share_at_site = 0;  // of the launches
  bool has_graphs = false;
  bool site_waits = false;  // several times a step, which no graph can hold
};

struct Allocation {
  double calls = 0;
  bool is_pinned = false;
  bool is_free = false;  // the site's call
};

struct PageableCopies {
  double bytes = 0;
  double gb_per_s = 0;
  bool is_to_host = false;
};

struct NoTensorCores {
  double ns = 0;
};

struct Misaligned {
  double ns = 0;
};

struct SlowSteps {
  enum class Cause { unknown, host, waits, allocation, kernels };

  size_t count = 0;
  double mean_ns = 0;
  double median_ns = 0;  // of all steps
  Cause cause = Cause::unknown;
};

struct Throttled {
  GpuMetrics metrics;
};

struct SharedGpu {
  GpuMetrics::Others others;
};

struct FirstLaunches {
  double load_ns = 0;
  double kernels_ns = 0;
};

struct SmallGrid {
  uint64_t blocks = 0;
  uint32_t multiprocessors = 0;  // that it may use
  double ns = 0;                 // in all launches that are too small
  bool is_on_rdna = false;       // where HIP counts pairs of compute units
};

// Whose words the advice is in.
enum class Framework { cuda, hip, pytorch, jax, cupy, other };

struct Finding {
  std::variant<Idle, HostWait, HostBound, Allocation, PageableCopies, NoTensorCores, Misaligned,
               SlowSteps, Throttled, SharedGpu, FirstLaunches, SmallGrid>
      evidence;
  double at_stake_ns = 0;             // what the remedy may gain
  CallSite site;                      // empty if there is none
  CallSite caller;                    // the line that led there, where that helps
  const Kernel* kernel = nullptr;     // that it names
  std::string op;                     // of that kernel; empty if unknown
  const LibraryCall* call = nullptr;  // likewise, and null
  double share = 0;                   // of the steps' time, or of the busy time
  size_t steps = 0;                   // 0 where there are none, or it is not about them
  Framework framework = Framework::cuda;
  bool is_on_amd = false;
};

// Those of the main process, with the most at stake first.
std::vector<Finding> findings_of(const Run& run);

}  // namespace gtime
