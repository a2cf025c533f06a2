#pragma once

// Finds the processes on a GPU that are not the run's. In doubt, a process is the run's.

#include "nvml/card.hpp"
#include "nvml/run_members.hpp"

namespace gtime::nvml {

struct OtherProcesses {
  float count = kNotRead;
  float memory_mib = kNotRead;
  bool is_lower_bound = false;
  // Their ids, and so many more that may be the run's. Empty if NVML does not tell them apart.
  std::vector<unsigned> pids;
  size_t own_pids = 0;

  // It asks the card what they have computed since the last call.
  void add_to(GpuSample& sample, Card& card) const;
};

// `launching` are the run's living processes that have launched on it. Throws std::system_error.
OtherProcesses find_other_processes(Card& card, const std::set<int32_t>& launching,
                                    RunMembers& members);

}  // namespace gtime::nvml
