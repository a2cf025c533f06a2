#pragma once

#include "markers/timed_launch.hpp"

namespace gtime {

// One stream's timed launches that have not been read, in order, and the polling of those whose end
// no marker may show. For the drain thread.
class StreamQueue {
 public:
  TimedLaunch* oldest() const { return oldest_; }
  void push(TimedLaunch& launch);
  void pop();

  // Polls the first launch that has not been seen to end, and those behind it that have ended.
  // Returns whether it saw any progress, or no value if the context has failed.
  std::optional<bool> poll(Vendor& vendor);
  bool has_unseen() const { return unseen_ != nullptr; }
  // Whether one that needs polling may end before the drain thread's next pass.
  bool needs_polling(int64_t now_ns) const;

  int64_t pending_ns = 0;  // when a pass last found the oldest unfinished
  int64_t read_ns = 0;     // when one was last read
  // The stop of the last one that was read, which may be the next one's start.
  std::optional<MarkerTime> last_stop;
  uint32_t last_position = 0;

 private:
  TimedLaunch* oldest_ = nullptr;
  TimedLaunch* newest_ = nullptr;
  TimedLaunch* unseen_ = nullptr;
  int64_t unseen_pending_ns_ = 0;
};

}  // namespace gtime
