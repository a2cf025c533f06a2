#pragma once

#include <filesystem>
#include <optional>

#include "record/schema/schema.hpp"

namespace gtime {

// Keeps one process's totals file current: it appends what has changed, and rewrites the file as
// one snapshot whenever the changes have outgrown it.
class TotalsWriter {
 public:
  explicit TotalsWriter(std::filesystem::path file) : file_(std::move(file)) {}

  struct Update {
    std::optional<ProcessInfo> info;  // needed in the first update
    Definitions definitions;          // the new ones
    TotalsByRow totals;               // to be added to the earlier ones
    ProcessStatus status;
    CallTotals calls;  // to be added too
  };

  // Throws std::system_error. The update is kept, and the next write that succeeds includes it.
  void write(Update update);
  const Definitions& definitions() const { return definitions_; }
  uint64_t size_bytes() const { return size_bytes_; }

 private:
  void write_snapshot(const ProcessStatus& status);

  std::filesystem::path file_;
  ProcessInfo info_;
  Definitions definitions_;
  TotalsByRow totals_;
  CallTotals calls_;
  uint64_t size_bytes_ = 0;
  size_t room_bytes_ = 0;  // what may still be appended before the next snapshot
};

}  // namespace gtime
