#pragma once

#include "loader/hook.hpp"

namespace gtime::cuda {

extern const HookList kHookList;

}  // namespace gtime::cuda
