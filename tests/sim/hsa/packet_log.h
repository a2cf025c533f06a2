#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cinttypes>
#include <deque>
#include <mutex>

#include "host.h"
#include "timeline.h"

namespace gtime::sim::hsa {

// The file that HSA_SIM_PACKETS names. Its own thread formats and writes, to keep that cost out of
// the calls that are being timed.
class PacketLog {
 public:
  static PacketLog* open_if_asked() {
    const char* path = std::getenv("HSA_SIM_PACKETS");
    if (path == nullptr || *path == '\0') return nullptr;
    const int file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
    if (file < 0) die("HSA_SIM_PACKETS cannot open", path);
    auto* log = new PacketLog(file);
    start_thread("sim-hsa-log", flush_for_ever, log);
    return log;
  }

  // A forked child inherits the parent's unwritten entries, and perhaps a held lock.
  bool belongs_to_this_process() const { return process_ == getpid(); }

  void add(const PacketInfo& info, int64_t start_ns, int64_t end_ns) {
    if (info.header == HSA_PACKET_TYPE_INVALID) return;
    const std::lock_guard guard(entries_lock_);
    entries_.push_back({info, start_ns, end_ns});
  }

  void flush() {
    const std::lock_guard in_order(flush_lock_);
    std::deque<Entry> taken;
    {
      const std::lock_guard guard(entries_lock_);
      taken.swap(entries_);
    }
    if (!taken.empty()) append(taken);
  }

 private:
  struct Entry {
    PacketInfo info;
    int64_t start_ns;
    int64_t end_ns;
  };

  explicit PacketLog(int file) : file_(file) {}

  static void* flush_for_ever(void* log) {
    constexpr int64_t kPeriodNs = 50'000'000;
    for (;;) {
      nap(kPeriodNs);
      timeline().catch_up();
      static_cast<PacketLog*>(log)->flush();
    }
  }

  static const char* fence_scope(uint16_t header, hsa_packet_header_t field) {
    constexpr const char* kNames[] = {"none", "agent", "system", "invalid"};
    return kNames[(header >> field) & 3];
  }

  static void print(FILE* lines, const Entry& entry) {
    const PacketInfo& info = entry.info;
    const bool dispatch = info.kernel != nullptr;
    std::fprintf(lines, "%d %" PRIu64 " %s %s %u,%u,%u %d,%d,%d %s %s %" PRId64 " %" PRId64 "\n",
                 info.device, info.queue, dispatch ? "dispatch" : "barrier",
                 dispatch ? info.kernel : "-", info.grid[0], info.grid[1], info.grid[2],
                 info.workgroup[0], info.workgroup[1], info.workgroup[2],
                 fence_scope(info.header, HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE),
                 fence_scope(info.header, HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE), entry.start_ns,
                 entry.end_ns);
  }

  // One appending write, so that the lines of two processes never mix.
  void append(const std::deque<Entry>& entries) const {
    char* text = nullptr;
    size_t size = 0;
    FILE* lines = open_memstream(&text, &size);
    if (lines == nullptr) die("no memory for", "HSA_SIM_PACKETS");
    for (const Entry& entry : entries) print(lines, entry);
    std::fclose(lines);
    if (write(file_, text, size) != static_cast<ssize_t>(size)) {
      die("cannot write to", "HSA_SIM_PACKETS");
    }
    std::free(text);
  }

  const int file_;
  const pid_t process_ = getpid();
  std::mutex flush_lock_;
  SpinLock entries_lock_;
  std::deque<Entry> entries_;
};

}  // namespace gtime::sim::hsa
