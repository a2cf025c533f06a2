#pragma once

// Every file of a run is a header and then checksummed frames, so that it can be read while it
// grows, when it is cut off anywhere, and past damage.

#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace gtime {

inline constexpr uint16_t kFormatVersion = 1;

// The numbers are stored.
enum class FrameKind : uint8_t {
  run = 1,
  run_end = 2,
  process = 3,
  definitions = 4,
  totals = 5,
  status = 6,
  timeline = 7,
  missing_process = 8,
  pause_change = 9,
  slot = 10,
  heartbeat = 11,
  calls = 12,
  call_totals = 13,
  gpu_history = 14,
};

class NewerFormat : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Thrown by a frame's visitor when the payload makes no sense; the frame then counts as damaged.
class BadFrame : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

std::string file_header();
void append_frame(std::string& bytes, FrameKind kind, std::string_view payload);

struct FileHealth {
  bool damaged = false;
  bool cut_off = false;  // ends within a frame, as a file does while it is being written
};

// Visits each intact frame of a file's bytes in order. Throws NewerFormat.
FileHealth read_frames(std::string_view bytes,
                       const std::function<void(FrameKind, std::string_view)>& visit);

}  // namespace gtime
