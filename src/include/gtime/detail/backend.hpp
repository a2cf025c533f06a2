#pragma once

// Chooses the backend of <gtime/timer.hpp> for this translation unit.

// A value of 0 forces nothing. These sums are 0 for that alone, and not for an empty value.
#if defined(GTIME_TIMER_CUDA) && 1 - GTIME_TIMER_CUDA - 1 == 0
#undef GTIME_TIMER_CUDA
#endif
#if defined(GTIME_TIMER_HIP) && 1 - GTIME_TIMER_HIP - 1 == 0
#undef GTIME_TIMER_HIP
#endif
#if defined(GTIME_TIMER_HOST) && 1 - GTIME_TIMER_HOST - 1 == 0
#undef GTIME_TIMER_HOST
#endif

#if defined(GTIME_TIMER_CUDA) + defined(GTIME_TIMER_HIP) + defined(GTIME_TIMER_HOST) > 1
#error "define at most one of GTIME_TIMER_CUDA, GTIME_TIMER_HIP and GTIME_TIMER_HOST"
#endif

#if !defined(GTIME_TIMER_CUDA) && !defined(GTIME_TIMER_HIP) && !defined(GTIME_TIMER_HOST)
// nvcc defines __CUDACC__ only for .cu files.
#if defined(__CUDACC__) || defined(__NVCC__) || defined(CUDART_VERSION)
#define GTIME_TIMER_CUDA 1
#elif defined(__HIPCC__) || defined(__HIP_PLATFORM_AMD__)
#define GTIME_TIMER_HIP 1
#else
#define GTIME_TIMER_HOST 1
#endif
#endif

// The same inline function must mean the same in every file of a program. So each backend has a
// namespace of its own, and so has each meaning of the null stream.
#if defined(GTIME_TIMER_CUDA) && defined(CUDA_API_PER_THREAD_DEFAULT_STREAM)
#define GTIME_DETAIL_NAMESPACE timer_cuda_per_thread
#elif defined(GTIME_TIMER_CUDA)
#define GTIME_DETAIL_NAMESPACE timer_cuda
#elif defined(GTIME_TIMER_HIP) && defined(HIP_API_PER_THREAD_DEFAULT_STREAM)
#define GTIME_DETAIL_NAMESPACE timer_hip_per_thread
#elif defined(GTIME_TIMER_HIP)
#define GTIME_DETAIL_NAMESPACE timer_hip
#else
#define GTIME_DETAIL_NAMESPACE timer_host
#endif

// On a constructor, so that a scoped timer without a name draws a warning.
#if defined(__has_cpp_attribute) && __cplusplus >= 201703L && !defined(__CUDACC__)
#if __has_cpp_attribute(nodiscard) >= 201907L
#define GTIME_DETAIL_NODISCARD [[nodiscard]]
#endif
#endif
#ifndef GTIME_DETAIL_NODISCARD
#define GTIME_DETAIL_NODISCARD
#endif

#ifdef __GNUC__
namespace gtime {
// The tag reaches return types and variables too, so a timer cannot cross backends and still link.
inline namespace GTIME_DETAIL_NAMESPACE __attribute__((abi_tag)) {}
}  // namespace gtime
#endif
