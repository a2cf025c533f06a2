// Tells the loader which vendors are built in.

#include "cublas/hooks.hpp"
#include "cuda/hooks.hpp"
#include "hip/hooks.hpp"
#include "loader/hook.hpp"
#include "nccl/hooks.hpp"
#include "rocblas/hooks.hpp"

namespace gtime {

constinit HookList* const kHookLists[] = {
#if GTIME_CUDA
    &cuda::hook_list,    &cuda::nvtx_hook_list,
    &cublas::hook_list,  &cublas_lt::hook_list,
#endif
#if GTIME_HIP
    &hip::hook_list,     &hip::roctx_hook_list,
    &rocblas::hook_list, &hipblas_lt::hook_list,
#endif
    &nccl::hook_list,    nullptr};

}  // namespace gtime
