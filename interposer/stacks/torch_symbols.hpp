#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <vector>

#include "objects/linked_object.hpp"
#include "stacks/raw_stack.hpp"

namespace gtime {

// Finds PyTorch's operators and autograd's nodes in a native stack, by the symbols that libtorch
// exports. The run then names them without that file, which an upgrade replaces. Thread-safe.
class TorchSymbols {
 public:
  // The stack must be the calling thread's, which keeps its libraries loaded.
  void name_frames(RawStack& stack);

 private:
  struct Function {
    uint64_t address = 0;  // in the file
    uint32_t size = 0;
    uint32_t symbol = 0;
  };

  const std::vector<Function>& functions_of(const RawStack::Frame& frame);

  std::mutex mutex_;
  // By the library's path and time. In the order of their addresses.
  std::map<std::pair<std::string, int64_t>, std::vector<Function>> functions_;
};

// c10::GradMode::is_enabled, of PyTorch's public C++ API, or null. It reads a thread-local flag.
using GradModeQuery = bool (*)();
GradModeQuery find_grad_mode_query();

}  // namespace gtime
