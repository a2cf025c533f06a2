#pragma once

// The CUDA and NVTX functions that the shim hooks, for the loader.

#include "loader/hook.hpp"

namespace gtime::cuda {

extern HookList hook_list;
extern HookList nvtx_hook_list;

}  // namespace gtime::cuda
