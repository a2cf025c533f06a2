#pragma once

#include <atomic>
#include <cstdint>

namespace gtime {

// Keeps threads that launch on one stream out of each other's brackets. A thread with a stream to
// itself never waits, and one that does wait gives up after 10 ms and launches regardless.
class alignas(64) StreamTurn {
 public:
  struct Ticket {
    uint64_t intrusions = 0;
    bool holds_turn = false;
  };

  Ticket enter() {
    if (taken_.exchange(true, std::memory_order_acquire) && !wait_for_turn()) {
      ++intrusions_;
      return {};
    }
    return {intrusions_, true};
  }

  // Whether the stream was the caller's alone since enter().
  bool leave(Ticket ticket) {
    if (!ticket.holds_turn) {
      intrusions_ += kOneEnded - 1;
      return false;
    }
    const bool alone = ticket.intrusions % kOneEnded == 0 && intrusions_ == ticket.intrusions;
    taken_.store(false, std::memory_order_release);
    return alone;
  }

 private:
  static constexpr uint64_t kOneEnded = uint64_t{1} << 32;

  bool wait_for_turn();

  std::atomic<bool> taken_ = false;
  std::atomic<uint64_t> intrusions_ = 0;  // those under way, and above them those that have ended
};

}  // namespace gtime
