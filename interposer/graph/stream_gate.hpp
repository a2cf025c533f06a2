#pragma once

#include <pthread.h>

#include <condition_variable>
#include <mutex>

#include "graph/graph_api.hpp"
#include "timing/context.hpp"

namespace gtime {

// Blocks a stream for as long as it lives, so that an instrumented graph starts only once it has
// been submitted. The driver submits one node by node, more slowly than short kernels run, and the
// GPU's waits for it would read as their time.
//
// A thread opens the gate after a few milliseconds in any case, since the launch may be waiting for
// the GPU.
class StreamGate {
 public:
  // Throws CannotInstrument.
  StreamGate(GraphEditor& editor, Context& context, StreamHandle stream);
  ~StreamGate() { end(); }

  bool is_open() const { return has_reached(word_); }

 private:
  bool has_reached(uint32_t value) const { return static_cast<int32_t>(value - ticket_) >= 0; }
  void open();
  void open_after_timeout();
  void end();

  std::atomic<uint32_t>& word_;
  const uint32_t ticket_;
  std::mutex mutex_;
  std::condition_variable changed_;
  bool has_ended_ = false;
  pthread_t timeout_thread_{};
};

}  // namespace gtime
