#pragma once

#include "loader/hook.hpp"

namespace gtime::nccl {
extern constinit HookList hook_list;
}  // namespace gtime::nccl
