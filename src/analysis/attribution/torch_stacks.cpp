#include "analysis/attribution/torch_stacks.hpp"

#include <ranges>

#include "names/operators.hpp"
#include "names/python_files.hpp"
#include "names/text.hpp"

namespace gtime {
namespace {

// Outermost first, and without those whose ids are missing.
std::vector<const PythonFrame*> python_frames_of(const ProcessRecord& record,
                                                 const CallStack& stack) {
  std::vector<const PythonFrame*> frames;
  for (const uint32_t id : stack.python | std::views::reverse) {
    if (const PythonFrame* frame = find_by_id(record.python_frames, id)) frames.push_back(frame);
  }
  return frames;
}

// Python 3.10 does not tell a method's class, and then its file must do.
std::string class_of(const PythonFrame& frame) {
  const std::vector<std::string_view> scopes = split(frame.function, ".");
  if (scopes.size() < 2) return std::string(file_name_of(frame.file));
  // PyTorch's BatchNorm2d, for one, has the method of _BatchNorm.
  const std::string_view name = scopes[scopes.size() - 2];
  return std::string(name.substr(name.starts_with('_') ? 1 : 0));
}

bool is_module_call(const PythonFrame& frame) {
  return frame.file.ends_with("/torch/nn/modules/module.py") &&
         unqualified_name_of(frame.function) == "_call_impl";
}

bool is_function_call(const PythonFrame& frame) {
  return frame.file.ends_with("/torch/autograd/function.py") &&
         unqualified_name_of(frame.function) == "apply";
}

// The classes of the autograd.Functions that are running that method, outermost first.
std::vector<std::string> functions_in(const ProcessRecord& record, const CallStack& stack,
                                      std::string_view method) {
  std::vector<std::string> classes;
  bool is_applying = false;
  for (const PythonFrame* frame : python_frames_of(record, stack)) {
    const std::string_view name = unqualified_name_of(frame->function);
    if (is_applying && name == method) classes.push_back(class_of(*frame));
    if (is_function_call(*frame)) is_applying = true;
    if (name == "forward" || name == "backward") is_applying = false;
  }
  return classes;
}

}  // namespace

std::vector<std::string> modules_of(const ProcessRecord& record, uint32_t stack_id) {
  const CallStack* stack = find_by_id(record.stacks, stack_id);
  if (stack == nullptr) return {};
  std::vector<std::string> modules;
  // A program may call its model's `forward` itself. Any other that comes without a call is a base
  // class's, a wrapper's or an autograd.Function's.
  bool awaits_forward = true;
  for (const PythonFrame* frame : python_frames_of(record, *stack)) {
    if (is_module_call(*frame)) awaits_forward = true;
    if (is_function_call(*frame)) awaits_forward = false;
    if (unqualified_name_of(frame->function) != "forward" || !awaits_forward ||
        frame->function.ends_with("<locals>.forward"))
      continue;
    modules.push_back(class_of(*frame));
    awaits_forward = false;
  }
  return modules;
}

std::string autograd_node_of(const ProcessRecord& record, uint32_t stack_id) {
  const CallStack* stack = find_by_id(record.stacks, stack_id);
  if (stack == nullptr) return {};
  // libtorch does not export the node of an autograd.Function, so only its engine shows natively.
  const bool has_node = !stack->autograd_node.empty() && stack->autograd_node != kAutogradEngine;
  const std::vector<std::string> functions = functions_in(record, *stack, "backward");
  return has_node || functions.empty() ? stack->autograd_node : functions.back() + "Backward";
}

std::vector<std::string> forward_keys_of(const ProcessRecord& record, uint32_t stack_id) {
  const CallStack* stack = find_by_id(record.stacks, stack_id);
  if (stack == nullptr) return {};
  const std::vector<std::string> functions = functions_in(record, *stack, "forward");
  // Grad mode is always off within an autograd.Function.
  if (stack->is_no_grad && functions.empty()) return {};
  std::vector<std::string> keys;
  keys.reserve(stack->operators.size() + functions.size());
  for (const std::string& name : stack->operators) keys.push_back(autograd_key(aten_name(name)));
  for (const std::string& name : functions) keys.push_back(autograd_key(name + "Backward"));
  return keys;
}

}  // namespace gtime
