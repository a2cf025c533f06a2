#include "core/stream_turn.hpp"

#include <chrono>
#include <thread>

#include "core/manners.hpp"

namespace gtime {

bool StreamTurn::try_take() {
  return !first_is_inside_.load(std::memory_order_acquire) &&
         !taken_.load(std::memory_order_relaxed) &&
         !taken_.exchange(true, std::memory_order_acquire);
}

StreamTurn::Ticket StreamTurn::enter_shared() {
  if (try_take()) return {intrusions_, true};
  const Unobtrusive unobtrusive;
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(10);
  do {
    std::this_thread::yield();
    if (try_take()) return {intrusions_, true};
  } while (std::chrono::steady_clock::now() < deadline);
  ++intrusions_;
  return {};
}

bool StreamTurn::leave_shared(Ticket ticket) {
  if (!ticket.holds_turn) {
    intrusions_ += kOneEnded - 1;
    return false;
  }
  const bool alone = ticket.intrusions % kOneEnded == 0 && intrusions_ == ticket.intrusions;
  taken_.store(false, std::memory_order_release);
  return alone;
}

}  // namespace gtime
