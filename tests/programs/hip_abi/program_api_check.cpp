// Checks program_api.hpp against AMD's headers. It passes by compiling.

#include "hip_abi/program_api.hpp"

#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>

#include "passed.hpp"

namespace gtime::hip {
namespace {

SAME_CALL(hipGetDeviceCount);
SAME_CALL(hipDeviceGetAttribute);
SAME_CALL(hipStreamSynchronize);
SAME_CALL(hipModuleLoadData);
SAME_CALL(hipModuleGetFunction);
SAME_CALL(hiprtcGetErrorString);
SAME_CALL(hiprtcCreateProgram);
SAME_CALL(hiprtcCompileProgram);
SAME_CALL(hiprtcGetProgramLogSize);
SAME_CALL(hiprtcGetProgramLog);
SAME_CALL(hiprtcGetCodeSize);
SAME_CALL(hiprtcGetCode);

static_assert(kOutOfMemory == hipErrorOutOfMemory);
static_assert(kInvalidDevice == hipErrorInvalidDevice);
static_assert(kStreamNonBlocking == hipStreamNonBlocking);
static_assert(HIPRTC_SUCCESS == 0);
#if HIP_VERSION >= 50400000
static_assert(kAttributeWallClockRate == hipDeviceAttributeWallClockRate);
#else
// It is to follow the last that this release has, so asking for it gets no other attribute.
static_assert(kAttributeWallClockRate == hipDeviceAttributeFineGrainSupport + 1);
#endif

}  // namespace
}  // namespace gtime::hip
