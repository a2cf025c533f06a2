#include "recorder/heartbeat.hpp"

#include <condition_variable>
#include <mutex>

#include "os/files.hpp"
#include "os/host.hpp"
#include "record/codec/codec.hpp"
#include "record/folder/run_folder.hpp"

namespace gtime {
namespace {

void beat(const std::stop_token& stop, const std::filesystem::path& file) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any wait;
  while (!stop.stop_requested()) {
    try {
      replace_file(file, file_of(Heartbeat{unix_now_ns()}));
    } catch (const std::system_error&) {
      // The program's processes report a folder that cannot be written.
    }
    wait.wait_for(lock, stop, kLauncherHeartbeatInterval, [] { return false; });
  }
  std::error_code ignored;
  std::filesystem::remove(file, ignored);
}

}  // namespace

std::jthread start_heartbeat(const std::filesystem::path& folder) {
  try {
    return std::jthread(beat, folder / kHeartbeatFile);
  } catch (const std::system_error&) {
    return {};  // at a limit on threads; the program's own heartbeats remain
  }
}

}  // namespace gtime
