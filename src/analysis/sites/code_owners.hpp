#pragma once

// Tells the user's code from everyone else's, by the names of files and functions.

#include <string_view>

#include "binary/symbols/source_frame.hpp"

namespace gtime {

enum class ModuleOwner {
  user,
  framework,    // libtorch, or a part of an installed Python package
  vendor,       // gtime too
  system,       // the C, C++ and OpenMP runtimes
  interpreter,  // CPython
};
ModuleOwner owner_of_module(std::string_view path);

// A function of the CUDA runtime's interface that gives the GPU work, waits or allocates.
bool is_runtime_entry(std::string_view function);
// That, or any of the interface of a library of NVIDIA's, which may be linked statically.
bool is_vendor_entry(std::string_view function);
// Code in the user's module that came from a toolkit, its compiler or the standard library.
bool is_toolkit_code(const binary::SourceFrame& frame);
// nvcc gives a kernel a host function of the same name. `kernel` is mangled.
bool is_host_side_of(const binary::FunctionName& function, std::string_view kernel);
// One step of PyTorch's backward pass, such as MulBackward0::apply.
bool is_autograd_step(const binary::FunctionName& function);

}  // namespace gtime
