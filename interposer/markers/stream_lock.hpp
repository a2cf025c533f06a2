#pragma once

#include <atomic>
#include <cstdint>

#include "base/cpu.hpp"

namespace gtime {

// Serialises threads that launch on one stream, so that one thread's kernel does not land between
// another's start and stop events. A thread with a stream to itself never waits, and one that does
// wait gives up after 10 to 20 ms and launches regardless.
class StreamLock {
 public:
  enum class Mode : uint8_t {
    exclusive,  // for a timed launch
    shared,     // for launches that are not timed, which need not wait for one another
    observe,    // for a call that may wait for the GPU, and so must hold up no other thread
  };
  enum class Hold : uint8_t { only_thread, exclusive, shared, timed_out, observer };
  // Whether threads go on waiting for a launch that is stuck in the driver. On its own stream, the
  // driver would hold them up as well.
  enum class Wait : uint8_t { always, until_timeout };
  struct Ticket {
    // conflicts_ when it was taken. For an observer, arrivals_, or 0 if others were launching.
    uint64_t conflicts = 0;
    Hold hold = Hold::timed_out;
  };

  // Holds the lock for a launch that has no event pair.
  class SharedGuard {
   public:
    explicit SharedGuard(StreamLock& stream_lock)
        : lock_(stream_lock), ticket_(stream_lock.lock(Mode::shared)) {}
    SharedGuard(const SharedGuard&) = delete;
    SharedGuard& operator=(const SharedGuard&) = delete;
    ~SharedGuard() { lock_.unlock(ticket_); }

   private:
    StreamLock& lock_;
    Ticket ticket_;
  };

  StreamLock() = default;
  explicit StreamLock(Wait wait) : wait_(wait) {}

  // A thread calls this before its first lock().
  void join(int32_t thread);

  Ticket lock(Mode mode) {
    if (mode == Mode::observe) return observe();
    // A locked instruction would wait for the previous launch to leave the processor: 90 ns.
    // So the fence is only the compiler's, and a second thread's join() supplies the processor's.
    if (GTIME_LIKELY(!has_several_threads_.load(std::memory_order_relaxed))) {
      first_thread_holds_.store(true, std::memory_order_relaxed);
      std::atomic_signal_fence(std::memory_order_seq_cst);
      if (GTIME_LIKELY(!has_several_threads_.load(std::memory_order_relaxed)))
        return {0, Hold::only_thread};
      first_thread_holds_.store(false, std::memory_order_relaxed);
    }
    return lock_contended(mode);
  }

  // Returns whether the stream was the caller's alone since lock().
  bool unlock(Ticket ticket) {
    if (GTIME_UNLIKELY(ticket.hold != Hold::only_thread)) return unlock_contended(ticket);
    const bool alone = conflicts_.load(std::memory_order_relaxed) == 0;
    first_thread_holds_.store(false, std::memory_order_release);
    return alone;
  }

  bool is_held() const { return first_thread_holds_ || is_exclusive_ || shared_holders_ > 0; }

 private:
  static constexpr uint64_t kOneEnded = uint64_t{1} << 32;

  Ticket observe();
  Ticket lock_contended(Mode mode);
  Ticket wait_for_hold(Mode mode, bool waits);
  bool unlock_contended(Ticket ticket);
  bool try_lock_exclusive();
  bool try_lock_shared();

  Wait wait_ = Wait::always;
  std::atomic<bool> has_timed_out_ = false;
  std::atomic<bool> has_several_threads_ = false;
  std::atomic<bool> has_fenced_first_thread_ = false;
  std::atomic<bool> first_thread_holds_ = false;
  std::atomic<bool> is_exclusive_ = false;
  std::atomic<uint32_t> shared_holders_ = 0;
  std::atomic<int32_t> first_thread_ = 0;
  std::atomic<uint64_t> conflicts_ = 0;  // those under way, and above them those that have ended
  std::atomic<uint32_t> observers_ = 0;
  std::atomic<uint64_t> arrivals_ = 0;  // launches that began while there was an observer
};

}  // namespace gtime
