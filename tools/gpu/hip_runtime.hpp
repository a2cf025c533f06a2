#pragma once

#include "gpu/library.hpp"
#include "hip_abi/program_api.hpp"

#define GTIME_HIP_FIND(runtime, name) \
  reinterpret_cast<decltype(&gtime::hip::api::name)>((runtime).find(#name))
#define GTIME_HIP_CALL(runtime, name, ...) \
  (runtime).check(GTIME_HIP_FIND(runtime, name)(__VA_ARGS__), #name)

namespace gtime {

// AMD's HIP library, loaded at run time so that one binary serves every release of ROCm, or none.
// Everything throws std::runtime_error, with a message for the user.
class HipRuntime : public GpuLibrary {
 public:
  HipRuntime();

  void check(hip::Error result, const char* call) const {
    if (result != hip::kSuccess) fail(result, call);
  }

  int version() const;
  hip::DeviceProperties properties(int device) const;

 private:
  [[noreturn]] void fail(hip::Error result, const char* call) const;
};

}  // namespace gtime
