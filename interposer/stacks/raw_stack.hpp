#pragma once

#include <cstdint>
#include <vector>

#include "objects/linked_object.hpp"
#include "record/schema/call_stack.hpp"

namespace gtime {

// A call stack just after unwinding, before its parts have ids. Both lists start with the innermost
// frame.
struct RawStack {
  struct Frame {
    const Module* module = nullptr;  // null for generated code
    uint64_t address = 0;
    const LinkedObject* object = nullptr;  // of the module
  };

  std::vector<Frame> native;
  std::vector<PythonFrame> python;
  PythonState python_state = PythonState::absent;
  // As in CallStack.
  std::vector<std::string> operators;
  std::string autograd_node;
  bool is_no_grad = false;
};

}  // namespace gtime
