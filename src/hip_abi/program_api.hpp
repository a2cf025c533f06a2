#pragma once

// What gtime's own HIP programs, the doctor and the benchmark, call besides what the shim does.

#include "hip_abi/api.hpp"

namespace gtime::hip {

inline constexpr Error kOutOfMemory = 2;
inline constexpr Error kInvalidDevice = 101;
inline constexpr int kAttributeWallClockRate = 10'017;  // in kHz; since ROCm 5.4

namespace api {
// clang-format off
Error hipGetDeviceCount(int* count);
Error hipDeviceGetAttribute(int* value, int attribute, int device);
Error hipStreamSynchronize(void* stream);
Error hipModuleLoadData(void** module, const void* image);
Error hipModuleGetFunction(void** function, void* module, const char* name);

// The run-time compiler has error codes of its own, and 0 for success.
const char* hiprtcGetErrorString(int error);
int hiprtcCreateProgram(void** program, const char* source, const char* name, int header_count, const char** headers, const char** header_names);
int hiprtcCompileProgram(void* program, int option_count, const char** options);
int hiprtcGetProgramLogSize(void* program, size_t* size);
int hiprtcGetProgramLog(void* program, char* log);
int hiprtcGetCodeSize(void* program, size_t* size);
int hiprtcGetCode(void* program, char* code);
// clang-format on
}  // namespace api

}  // namespace gtime::hip
