#include "core/stream_turn.hpp"

#include <chrono>
#include <thread>

#include "core/manners.hpp"

namespace gtime {
namespace {

template <class Condition>
bool wait_for(bool waits, const Condition& condition) {
  if (condition()) return true;
  if (!waits) return false;
  const Unobtrusive unobtrusive;
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(10);
  do {
    std::this_thread::yield();
    if (condition()) return true;
  } while (std::chrono::steady_clock::now() < deadline);
  return false;
}

}  // namespace

bool StreamTurn::try_take() { return !first_is_inside_ && !taken_ && !taken_.exchange(true); }

bool StreamTurn::try_pass() {
  if (first_is_inside_ || taken_) return false;
  ++passers_;
  if (!taken_) return true;
  --passers_;
  return false;
}

StreamTurn::Ticket StreamTurn::watch() {
  const bool is_only_watcher = ++watchers_ == 1;
  const uint64_t arrivals = ++arrivals_;
  // Its work may land in a bracket that is open at either end of its call. Those in between are
  // spared, or a thread that waits for a result would cost the others all their readings.
  if (shared_) intrusions_ += kOneEnded;
  const bool is_alone = is_only_watcher && !first_is_inside_ && !taken_ && passers_ == 0;
  return {is_alone ? arrivals : 0, Place::watcher};
}

StreamTurn::Ticket StreamTurn::enter_shared(Need need) {
  const bool given_up = given_up_.load(std::memory_order_relaxed);
  const Ticket ticket = await_place(need, !given_up);
  if (watchers_ > 0) ++arrivals_;
  const bool gives_up = patience_ == Patience::once && ticket.place == Place::intruder;
  if (gives_up != given_up) given_up_.store(gives_up, std::memory_order_relaxed);
  return ticket;
}

StreamTurn::Ticket StreamTurn::await_place(Need need, bool waits) {
  if (need == Need::no_bracket) {
    if (wait_for(waits, [this] { return try_pass(); })) return {0, Place::passer};
  } else if (wait_for(waits, [this] { return try_take(); })) {
    if (wait_for(waits, [this] { return passers_ == 0; })) return {intrusions_, Place::holder};
    taken_ = false;
  }
  ++intrusions_;
  return {};
}

bool StreamTurn::leave_shared(Ticket ticket) {
  if (ticket.place == Place::watcher) {
    const bool alone = arrivals_ == ticket.intrusions;
    if (shared_) intrusions_ += kOneEnded;
    --watchers_;
    return alone;
  }
  if (ticket.place == Place::passer) --passers_;
  if (ticket.place == Place::intruder) intrusions_ += kOneEnded - 1;
  if (ticket.place != Place::holder) return false;
  const bool alone = ticket.intrusions % kOneEnded == 0 && intrusions_ == ticket.intrusions;
  taken_.store(false, std::memory_order_release);
  return alone;
}

}  // namespace gtime
