#pragma once

#include <atomic>
#include <cstdint>

namespace gtime {

// Keeps threads that launch on one stream out of each other's brackets. A thread with a stream to
// itself never waits, and one that does wait gives up after 10 to 20 ms and launches regardless.
class alignas(64) StreamTurn {
 public:
  enum class Need : uint8_t {
    stream,      // to itself, for a bracket
    no_bracket,  // launches that are not timed need not wait for one another
    nothing,     // for a call that may wait for the GPU, and so must hold up no other thread
  };
  enum class Place : uint8_t { only_thread, holder, passer, intruder, watcher };
  // How often a launch that is stuck in the driver is waited for. On its own stream, the driver
  // would hold the others up as well.
  enum class Patience : uint8_t { every_time, once };
  struct Ticket {
    uint64_t intrusions = 0;  // for a watcher, the arrivals, or 0 if it was never alone
    Place place = Place::intruder;
  };

  // For a launch without a bracket, which must stay out of others'.
  class Passage {
   public:
    explicit Passage(StreamTurn& turn) : turn_(turn), ticket_(turn.enter(Need::no_bracket)) {}
    Passage(const Passage&) = delete;
    Passage& operator=(const Passage&) = delete;
    ~Passage() { turn_.leave(ticket_); }

   private:
    StreamTurn& turn_;
    Ticket ticket_;
  };

  StreamTurn() = default;
  explicit StreamTurn(Patience patience) : patience_(patience) {}

  // A thread calls this when it meets the stream, some driver calls before its first enter().
  // Those give the first thread's plain store, below, the time to be seen.
  void join(int32_t thread) {
    int32_t first = 0;
    if (!first_thread_.compare_exchange_strong(first, thread) && first != thread) shared_ = true;
  }

  Ticket enter(Need need) {
    if (need == Need::nothing) return watch();
    // A locked instruction would wait for the previous launch to leave the processor: 90 ns.
    if (!shared_.load(std::memory_order_relaxed)) {
      first_is_inside_.store(true, std::memory_order_relaxed);
      std::atomic_signal_fence(std::memory_order_seq_cst);
      if (!shared_.load(std::memory_order_relaxed)) return {0, Place::only_thread};
      first_is_inside_.store(false, std::memory_order_relaxed);
    }
    return enter_shared(need);
  }

  // Whether the stream was the caller's alone since enter().
  bool leave(Ticket ticket) {
    if (ticket.place != Place::only_thread) return leave_shared(ticket);
    const bool alone = intrusions_.load(std::memory_order_relaxed) == 0;
    first_is_inside_.store(false, std::memory_order_release);
    return alone;
  }

 private:
  static constexpr uint64_t kOneEnded = uint64_t{1} << 32;

  Ticket watch();
  Ticket enter_shared(Need need);
  Ticket await_place(Need need, bool waits);
  bool leave_shared(Ticket ticket);
  bool try_take();
  bool try_pass();

  Patience patience_ = Patience::every_time;
  std::atomic<bool> given_up_ = false;
  std::atomic<bool> shared_ = false;
  std::atomic<bool> first_is_inside_ = false;
  std::atomic<bool> taken_ = false;
  std::atomic<uint32_t> passers_ = 0;
  std::atomic<int32_t> first_thread_ = 0;
  std::atomic<uint64_t> intrusions_ = 0;  // those under way, and above them those that have ended
  std::atomic<uint32_t> watchers_ = 0;
  std::atomic<uint64_t> arrivals_ = 0;  // counted only while there is a watcher
};

}  // namespace gtime
