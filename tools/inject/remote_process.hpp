#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "os/descriptors.hpp"
#include "os/memory_map.hpp"

namespace gtime::inject {

// Says why a process cannot be attached to, and what would help. It follows "process PID ".
class Refusal : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// For a call on the process that has failed with this errno.
Refusal refusal_for(pid_t pid, int error);

std::filesystem::path proc_folder(pid_t pid);
std::filesystem::path proc_folder(pid_t pid, pid_t thread);
// For its memory and its root. Once the main thread has ended, only the others' folders have those.
std::filesystem::path live_folder(pid_t pid);
// A line of /proc/PID/status. Empty if the file is gone or hidden.
std::string status_field(const std::filesystem::path& folder, std::string_view name);
// The entries of a folder in /proc whose names are numbers.
std::vector<pid_t> numbers_in(const std::filesystem::path& folder);

// The memory of another process, which goes on running. All of it throws Refusal.
class RemoteProcess {
 public:
  explicit RemoteProcess(pid_t pid);

  pid_t pid() const { return pid_; }
  // As of the last call of read_map().
  const std::vector<Mapping>& map() const { return map_; }
  void read_map();
  const Mapping* mapping_at(uintptr_t address) const;

  bool try_read(uintptr_t address, void* bytes, size_t size) const;
  template <class Value>
  std::optional<Value> read(uintptr_t address) const {
    Value value{};
    return try_read(address, &value, sizeof value) ? std::optional(value) : std::nullopt;
  }
  // Cut at a few hundred bytes.
  std::string read_text(uintptr_t address) const;
  void write(uintptr_t address, const void* bytes, size_t size) const;

 private:
  pid_t pid_;
  Descriptor memory_;
  std::vector<Mapping> map_;
};

}  // namespace gtime::inject
