#pragma once

// The latest launches on each stream, timed or not, and how many are known to have finished. That
// is how gtime names the kernel behind a hang or a fault.

#include <array>
#include <atomic>
#include <mutex>
#include <vector>

#include "results/id_registry.hpp"
#include "vendor/vendor.hpp"

namespace gtime {

// A ring of one stream's kernel ids. A launch's position on its stream counts from 1.
class LaunchHistory {
 public:
  // `capacity` is a power of two.
  LaunchHistory(uint32_t stream_id, uint64_t context_serial, uint32_t capacity)
      : stream(stream_id), context(context_serial), mask_(capacity - 1), kernels_(capacity) {}

  // For launching threads, before the real call, which may never return.
  [[gnu::always_inline]] uint64_t add(uint16_t kernel, bool is_only_thread) {
    const uint64_t earlier = is_only_thread ? launched_.load(std::memory_order_relaxed)
                                            : launched_.fetch_add(1, std::memory_order_relaxed);
    kernels_[earlier & mask_].store(kernel, std::memory_order_relaxed);
    if (is_only_thread) launched_.store(earlier + 1, std::memory_order_release);
    return earlier + 1;
  }
  // For a call that failed. It stays as a blank if another thread's launch has come since.
  void remove(uint64_t position);

  // The drain thread offers an event, which the next launch that is not timed records before it.
  bool wants_progress_event() const {
    return offered_event.load(std::memory_order_relaxed) != nullptr;
  }

  uint64_t launched() const { return launched_.load(std::memory_order_acquire); }
  // 0 for a blank, or a position that has been overwritten.
  uint16_t kernel_at(uint64_t position) const;
  // The recent position that has these low bits.
  uint64_t widen(uint32_t position) const;

  // For the drain thread.
  void note_finished(uint64_t position);
  void note_unfinished(uint64_t timed_position, Incident::FirstPending timed_first_pending);

  const uint32_t stream;
  const uint64_t context;
  std::atomic<EventHandle> offered_event = nullptr;
  std::atomic<uint64_t> event_position = 0;  // just behind that event, once it is recorded

 private:
  std::atomic<uint64_t> launched_ = 0;
  const uint32_t mask_;
  std::vector<std::atomic<uint16_t>> kernels_;

 public:
  // The drain thread writes these, and the write thread reads them.
  alignas(64) std::atomic<uint64_t> finished = 0;
  std::atomic<uint16_t> finished_kernel = 0;
  std::atomic<uint64_t> pending = 0;  // the first timed launch that has not finished, or 0
  std::atomic<Incident::FirstPending> first_pending =
      Incident::FirstPending::uncertain;  // of that one
  std::atomic<uint64_t> times_found_pending = 0;
};

// One history for each stream that has an id. None is ever removed.
class LaunchHistories {
 public:
  ~LaunchHistories();

  // Streams without an id share one, which nobody reads.
  LaunchHistory& open(uint32_t stream, uint64_t context_serial);
  LaunchHistory* find(uint32_t stream) const {
    return stream != 0 ? by_stream_[stream].load() : nullptr;
  }

  template <class Visit>
  void for_each(const Visit& visit) const {
    for (uint32_t stream = 1, last = last_stream_; stream <= last; ++stream) {
      if (LaunchHistory* history = find(stream)) visit(*history);
    }
  }

 private:
  std::mutex mutex_;
  std::array<std::atomic<LaunchHistory*>, kMaxStreams + 1> by_stream_{};
  std::atomic<uint32_t> last_stream_ = 0;
};

}  // namespace gtime
