#pragma once

#include "loader/hook.hpp"

namespace gtime::cuda {

extern HookList hook_list;

}  // namespace gtime::cuda
