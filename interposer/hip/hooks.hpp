#pragma once

#include "loader/hook.hpp"

namespace gtime::hip {

extern HookList hook_list;

}  // namespace gtime::hip
