#pragma once

// What a stack tells of a PyTorch model: its modules, and its place in the backward pass.

#include <string>
#include <vector>

#include "record/folder/reader.hpp"

namespace gtime {

// The classes of the modules whose `forward` is running, outermost first.
std::vector<std::string> modules_of(const ProcessRecord& record, uint32_t stack);

// The node of the backward pass that is running, such as MmBackward0, or kAutogradEngine. Empty if
// the stack shows none.
std::string autograd_node_of(const ProcessRecord& record, uint32_t stack);

// The autograd_key of each operator, and of each autograd.Function, that is running forward.
// None under no_grad.
std::vector<std::string> forward_keys_of(const ProcessRecord& record, uint32_t stack);

}  // namespace gtime
