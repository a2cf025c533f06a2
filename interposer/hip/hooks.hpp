#pragma once

#include "loader/hook.hpp"

namespace gtime::hip {

extern HookList hook_list;
extern HookList roctx_hook_list;

}  // namespace gtime::hip
