#pragma once

// The memory file through which `gtime attach` asks the shim for a recording, and gets it. The shim
// keeps it open, and the command reaches it through /proc. That needs no shared folder or network,
// and Linux decides who may.
//
// The command holds a POSIX lock on the file for as long as it wants the recording.

#include <atomic>
#include <cstdint>

namespace gtime {

inline constexpr const char* kAttachFileName = "gtime-attach";

// At the start of the file. Its layout and the messages' change only with its version.
struct AttachHeader {
  static constexpr uint32_t kVersion = 1;

  uint32_t version = kVersion;
  // The command counts `request` up, and sets `end_request` to it to end that recording.
  std::atomic<uint32_t> request = 0;
  std::atomic<uint32_t> end_request = 0;
  std::atomic<bool> is_paused = false;
  uint32_t variable_bytes = 0;
  // The shim sets it to `request` once launches go into that recording.
  std::atomic<uint32_t> accepted = 0;
  // Bytes of messages in that recording: those that the shim has added, and the command has read.
  std::atomic<uint64_t> written = 0;
  std::atomic<uint64_t> taken = 0;
};

// The request's settings, as GTIME_ variables with a zero byte after each.
inline constexpr int64_t kAttachVariablesOffset = int64_t{64} << 10;
// Each message is its size in 8 bytes, and then frames as in a run's files, with their header. Its
// last frame is a status.
inline constexpr int64_t kAttachMessagesOffset = int64_t{1} << 20;

}  // namespace gtime
