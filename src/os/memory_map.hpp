#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace gtime {

// A line of /proc/PID/maps.
struct Mapping {
  uintptr_t begin = 0;
  uintptr_t end = 0;
  bool is_writable = false;
  bool is_executable = false;
  bool is_shared = false;
  uint64_t file_offset = 0;
  std::string path;  // or a name such as [stack]; empty for other memory

  bool contains(uintptr_t address) const { return address >= begin && address < end; }
};

// In the order of their addresses. `process` is its folder in /proc. Throws std::system_error.
std::vector<Mapping> read_memory_map(const std::filesystem::path& process);

}  // namespace gtime
