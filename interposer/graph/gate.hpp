#pragma once

#include <pthread.h>

#include <condition_variable>
#include <mutex>

#include "core/context.hpp"
#include "graph/seam.hpp"

namespace gtime {

// Holds a stream for as long as it lives. The driver submits a twin node by node, more slowly than
// short kernels run, and the GPU's waits for it would read as their time.
//
// A thread opens the gate after a few milliseconds in any case, since the launch may be waiting for
// the GPU.
class Gate {
 public:
  // Throws WholeOnly.
  Gate(GraphCopier& copier, Context& context, StreamHandle stream);
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;
  ~Gate() { end(); }

  bool is_open() const { return has_reached(word_); }

 private:
  bool has_reached(uint32_t value) const { return static_cast<int32_t>(value - ticket_) >= 0; }
  void open();
  void watch();
  void end();

  std::atomic<uint32_t>& word_;
  const uint32_t ticket_;
  std::mutex mutex_;
  std::condition_variable changed_;
  bool has_ended_ = false;
  pthread_t watcher_{};
};

}  // namespace gtime
