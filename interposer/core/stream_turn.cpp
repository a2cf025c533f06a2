#include "core/stream_turn.hpp"

#include <chrono>
#include <thread>

namespace gtime {

bool StreamTurn::wait_for_turn() {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(10);
  do {
    std::this_thread::yield();
    if (!taken_.load(std::memory_order_relaxed) &&
        !taken_.exchange(true, std::memory_order_acquire)) {
      return true;
    }
  } while (std::chrono::steady_clock::now() < deadline);
  return false;
}

}  // namespace gtime
