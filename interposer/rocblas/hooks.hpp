#pragma once

#include "loader/hook.hpp"

namespace gtime::rocblas {
extern constinit HookList hook_list;
}  // namespace gtime::rocblas

namespace gtime::hipblas_lt {
extern constinit HookList hook_list;
}  // namespace gtime::hipblas_lt
