#pragma once

#include <atomic>
#include <optional>

#include "base/polling_thread.hpp"
#include "base/random.hpp"
#include "drain/thread_buffer.hpp"
#include "results/result_buffer.hpp"
#include "stacks/python_stack.hpp"
#include "stacks/stack_table.hpp"

namespace gtime {

// The thread that finds which line the program's Python threads are on while none of them calls the
// GPU. It sends no signal and takes no lock of Python's.
class PythonSampler {
 public:
  PythonSampler(ThreadBuffers& buffers, StackTable& stacks, ResultBuffer& results)
      : buffers_(buffers), stacks_(stacks), results_(results) {}

  // Only the first call counts. If there is no thread to be had, there are no samples.
  void start(const PythonStack& python) noexcept;
  void stop() { is_stopped_ = true; }
  bool is_running() const { return thread_.is_running(); }

 private:
  PollingThread::Sleep pass();
  void sample(const CallRing& calls);

  ThreadBuffers& buffers_;
  StackTable& stacks_;
  ResultBuffer& results_;
  PollingThread thread_;
  std::atomic<bool> is_asked_ = false;
  std::atomic<bool> is_stopped_ = false;

  PythonStack python_;
  std::optional<CopiedMemory> memory_;
  Random random_{1};
  double ns_per_tick_ = 0;
  int64_t sampled_ticks_ = 0;
};

}  // namespace gtime
