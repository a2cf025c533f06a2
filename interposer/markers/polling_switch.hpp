#pragma once

#include <atomic>
#include <cstdint>
#include <functional>

namespace gtime {

// Lets a launching thread ask the drain thread to poll without sleeping, for a launch whose end no
// marker may show.
class PollingSwitch {
 public:
  // `wake` is told whether to take the thread off the caller's core.
  explicit PollingSwitch(std::function<void(bool)> wake) : wake_(std::move(wake)) {}

  // How long the polling goes on after the last request.
  void set_linger(int64_t linger_ns) { linger_ns_ = linger_ns; }

  // Wakes the drain thread if need be, and gives it a moment to begin. Returns how long that took.
  // `is_urgent`: the launch could not be estimated, so its polling may delay other threads.
  int64_t request(bool is_urgent);

  // For a launch that may need polling later: ends a long sleep of the drain thread.
  void rouse() {
    if (sleeps_long_ && sleeps_long_.exchange(false)) wake_(false);
  }

  // For the drain thread.
  void note_sleep(bool is_long) { sleeps_long_ = is_long; }
  bool is_wanted(int64_t now_ns) const { return now_ns < wanted_until_ns_; }
  // Whether to let other threads have the core, which may lose it for milliseconds.
  bool may_yield(int64_t now_ns) const;
  // Call it again and again, since the thread may move to another core.
  void note_polling();
  // False if a request has just come, so that it must go on.
  bool try_stop(int64_t now_ns);

 private:
  enum class State : uint8_t { asleep, waking, polling };
  static constexpr int kNoCore = -2;  // sched_getcpu fails with -1

  const std::function<void(bool)> wake_;
  std::atomic<int64_t> linger_ns_ = 0;
  alignas(64) std::atomic<int64_t> wanted_until_ns_ = 0;
  std::atomic<int64_t> urgent_until_ns_ = 0;
  std::atomic<int> urgent_core_ = 0;  // of the thread that asked
  std::atomic<int> polling_core_ = kNoCore;
  std::atomic<bool> sleeps_long_ = false;
  std::atomic<State> state_ = State::asleep;
};

}  // namespace gtime
