#pragma once

// The HIP and ROCTx functions that the shim hooks, for the loader.

#include "loader/hook.hpp"

namespace gtime::hip {

extern HookList hook_list;
extern HookList roctx_hook_list;

}  // namespace gtime::hip
