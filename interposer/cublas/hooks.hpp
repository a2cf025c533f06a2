#pragma once

#include "loader/hook.hpp"

namespace gtime::cublas {
extern constinit HookList hook_list;
}  // namespace gtime::cublas

namespace gtime::cublas_lt {
extern constinit HookList hook_list;
}  // namespace gtime::cublas_lt
