#pragma once

// The call stacks of launches, as a run stores them. Ids are per process and start at 1.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gtime {

// The program, or a library that it had loaded.
struct Module {
  uint32_t id = 0;
  std::string path;
  std::string build_id;  // in hexadecimal; empty if it has none
  // These tell a file without a build id from a later one.
  uint64_t size_bytes = 0;
  int64_t modified_unix_ns = 0;
};

struct NativeFrame {
  uint32_t module = 0;   // 0 for generated code
  uint64_t address = 0;  // the return address, as the module's file numbers it
  bool operator==(const NativeFrame&) const = default;
};

struct PythonFrame {
  uint32_t id = 0;
  std::string file;
  std::string function;
  uint32_t line = 0;  // 0 if unknown
};

enum class PythonState : uint8_t {
  absent,      // the process has no CPython
  read,        // a thread that runs no Python code then has no frames
  unreadable,  // a version whose frames gtime does not know
};

// Stands for the node where autograd's engine launches between two, as to add up gradients.
inline constexpr std::string_view kAutogradEngine = "Engine";

// The lists start with the innermost frame. Those of gtime itself are left out, and the native ones
// from Python's interpreter outwards.
struct CallStack {
  uint32_t id = 0;
  std::vector<NativeFrame> native;
  std::vector<uint32_t> python;
  PythonState python_state = PythonState::absent;
  // Among the native frames: PyTorch's operators with their overloads, such as add_Tensor, and
  // round those the node of the backward pass, such as MmBackward0.
  std::vector<std::string> operators;
  std::string autograd_node;
  bool is_no_grad = false;  // PyTorch's grad mode was off
};

}  // namespace gtime
