#pragma once

#include <chrono>
#include <filesystem>
#include <map>
#include <set>

#include "record/schema/schema.hpp"

namespace gtime::nvml {

// The run's processes on this host that have launched, and their GPUs, from their totals files.
class LaunchingProcesses {
 public:
  LaunchingProcesses(std::filesystem::path folder, std::string run_id);

  // Reads the new files, and the others ever more rarely, since a process may take another GPU.
  // Throws std::system_error.
  void update();

  // The UUIDs of all the NVIDIA GPUs that they have used.
  const std::set<std::string>& gpus() const { return gpus_; }
  // Those that live in this PID namespace and have used that GPU.
  std::set<int32_t> pids_on(const std::string& uuid) const;

 private:
  using Clock = std::chrono::steady_clock;
  struct Entry {
    Clock::time_point found = Clock::now();
    Clock::time_point next_read;
    ProcessIdentity identity;
    std::set<std::string> gpus;
  };

  void read(const std::filesystem::path& file, Entry& entry);

  std::filesystem::path folder_;
  std::string run_id_;
  std::string host_;  // as in the names of files
  std::map<std::filesystem::path, Entry> entries_;
  std::set<std::string> gpus_;
};

}  // namespace gtime::nvml
