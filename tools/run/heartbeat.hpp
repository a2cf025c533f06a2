#pragma once

#include <filesystem>
#include <thread>

namespace gtime {

// For as long as it lives, shows readers that cannot see this process that the run goes on. It has
// a thread, so that a file system which hangs holds up no signal for the program.
class HeartbeatWriter {
 public:
  explicit HeartbeatWriter(const std::filesystem::path& folder);

 private:
  std::jthread thread_;
};

}  // namespace gtime
