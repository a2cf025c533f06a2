// Tells the loader which vendors are built in.

#include "cuda/hooks.hpp"
#include "hip/hooks.hpp"
#include "libraries/hooks.hpp"
#include "loader/hook.hpp"

namespace gtime {

constinit HookList* const kHookLists[] = {
#if GTIME_CUDA
    &cuda::hook_list,   &cuda::nvtx_hook_list,
#endif
#if GTIME_HIP
    &hip::hook_list,    &hip::roctx_hook_list,
#endif
    &cublas::hook_list, &cublas_lt::hook_list, &nccl::hook_list, nullptr};

}  // namespace gtime
