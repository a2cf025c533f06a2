#pragma once

#include <filesystem>
#include <map>
#include <set>

#include "record/schema/schema.hpp"

namespace gtime::nvml {

// Tells from /proc which processes belong to the run, whether or not they have launched.
class RunMembers {
 public:
  // `runner` is the gtime-run that this works for, or the process that gtime attach was given.
  RunMembers(std::filesystem::path folder, const std::string& run_id, int32_t runner);

  // True if the process or an ancestor has the run's id in its environment, or is one of the run's
  // gtime-runs. A program can overwrite its environment, and an orphan has lost its ancestors.
  bool contains(int32_t pid);
  // How many members besides those `known` may hold a context, on any GPU.
  size_t count_possible_contexts(const std::set<int32_t>& known);

 private:
  bool is_runner(int32_t pid) const;
  void read_new_slots();
  bool is_or_descends_from_member(int32_t pid) const;

  std::filesystem::path folder_;
  std::string variable_;
  int32_t runner_;
  std::map<std::filesystem::path, ProcessIdentity> slot_holders_;
};

// Whether the process has given up its memory or is gone. NVML lists it until its context is freed.
bool is_exiting(int32_t pid);
// False in a container.
bool is_in_initial_pid_namespace();

}  // namespace gtime::nvml
