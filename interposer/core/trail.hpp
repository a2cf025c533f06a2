#pragma once

// The latest launches on each stream and how far they are known to have got, from which a hang or
// a fault is told. It has every launch, timed or not.

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "core/vendor.hpp"

namespace gtime {

// A launch's position on its stream counts from 1.
class Trail {
 public:
  // `capacity` is a power of two.
  Trail(uint32_t stream_id, uint64_t context_serial, uint32_t capacity)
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
  void take_back(uint64_t position);

  // The drainer offers an event, which the next launch that has none of its own records before it.
  bool wants_marker() const { return offered_marker.load(std::memory_order_relaxed) != nullptr; }

  uint64_t launched() const { return launched_.load(std::memory_order_acquire); }
  // 0 for a blank, or a position that has been overwritten.
  uint16_t kernel_at(uint64_t position) const;
  // The recent position that has these low bits.
  uint64_t widen(uint32_t position) const;

  // For the drainer.
  void note_finished(uint64_t position);
  void note_unfinished(uint64_t timed_position, Incident::Front timed_front);

  const uint32_t stream;
  const uint64_t context;
  std::atomic<EventHandle> offered_marker = nullptr;
  std::atomic<uint64_t> marked = 0;  // the position behind the marker, once that is recorded

 private:
  std::atomic<uint64_t> launched_ = 0;
  const uint32_t mask_;
  std::vector<std::atomic<uint16_t>> kernels_;

 public:
  // The drainer writes these, and the write thread reads them.
  alignas(64) std::atomic<uint64_t> finished = 0;
  std::atomic<uint16_t> finished_kernel = 0;
  std::atomic<uint64_t> pending = 0;  // the first timed launch that has not finished, or 0
  std::atomic<Incident::Front> front = Incident::Front::uncertain;  // of that one
  std::atomic<uint64_t> sightings = 0;                              // of unfinished work
};

// One trail for each stream that has an id. None is ever removed.
class Trails {
 public:
  static constexpr uint32_t kMaxStreams = 16384;

  Trails() = default;
  Trails(const Trails&) = delete;
  Trails& operator=(const Trails&) = delete;
  ~Trails();

  // Streams without an id share one, which nobody reads.
  Trail& open(uint32_t stream, uint64_t context_serial);
  Trail* find(uint32_t stream) const { return stream != 0 ? by_stream_[stream].load() : nullptr; }

  template <class Visit>
  void for_each(const Visit& visit) const {
    for (uint32_t stream = 1, last = last_stream_; stream <= last; ++stream) {
      if (Trail* trail = find(stream)) visit(*trail);
    }
  }

 private:
  std::mutex mutex_;
  std::array<std::atomic<Trail*>, kMaxStreams + 1> by_stream_{};
  std::atomic<uint32_t> last_stream_ = 0;
};

}  // namespace gtime
