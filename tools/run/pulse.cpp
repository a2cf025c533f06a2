#include "run/pulse.hpp"

#include <condition_variable>
#include <mutex>

#include "record/codec.hpp"
#include "record/files.hpp"
#include "record/host.hpp"
#include "record/run_folder.hpp"

namespace gtime {
namespace {

void beat(const std::stop_token& stop, const std::filesystem::path& file) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any wait;
  while (!stop.stop_requested()) {
    try {
      replace_file(file, file_of(Pulse{unix_now_ns()}));
    } catch (const std::system_error&) {
      // The program's processes report a folder that cannot be written.
    }
    wait.wait_for(lock, stop, kPulseInterval, [] { return false; });
  }
  std::error_code ignored;
  std::filesystem::remove(file, ignored);
}

}  // namespace

PulseWriter::PulseWriter(const std::filesystem::path& folder) {
  try {
    thread_ = std::jthread(beat, folder / kPulseFile);
  } catch (const std::system_error&) {
    // At a limit on threads. The program's own heartbeats remain.
  }
}

}  // namespace gtime
