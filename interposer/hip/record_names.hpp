#pragma once

// On ROCm 7.2, the records of a graph's kernels have demangled names, where the runtime can
// demangle them. This gives them their mangled ones back.

#include <mutex>
#include <string>
#include <unordered_map>

#include "vendor/timestamps.hpp"

namespace gtime::hip {

// Thread-safe.
class RecordNames {
 public:
  // The runtime's own __cxa_demangle, since demanglers differ in their text. It may be null.
  using Demangle = char*(const char* mangled, char* buffer, size_t* size, int* status);
  explicit RecordNames(Demangle* demangle) : demangle_(demangle) {}

  // Before the kernel's first replay.
  void add(const std::string& mangled);
  void restore(std::vector<ActivityRecord>& records) const;

 private:
  Demangle* const demangle_;
  mutable std::mutex mutex_;
  std::unordered_map<uint64_t, uint64_t> mangled_;  // by either form; all are hashes
};

}  // namespace gtime::hip
