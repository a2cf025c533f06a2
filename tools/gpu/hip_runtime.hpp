#pragma once

#include <string>

#include "hip_abi/program_api.hpp"

#define GTIME_HIP_FIND(runtime, name) \
  reinterpret_cast<decltype(&gtime::hip::api::name)>((runtime).find(#name))
#define GTIME_HIP_CALL(runtime, name, ...) \
  (runtime).check(GTIME_HIP_FIND(runtime, name)(__VA_ARGS__), #name)

namespace gtime {

// AMD's HIP library, loaded at run time so that one binary serves every release of ROCm, or none.
// It is never unloaded. Everything throws std::runtime_error, with a message for the user.
class HipRuntime {
 public:
  HipRuntime();

  void* handle() const { return handle_; }
  std::string file() const;
  bool is_simulated() const;

  void* find(const char* name) const;
  void check(hip::Error result, const char* call) const {
    if (result != hip::kSuccess) fail(result, call);
  }

  int version() const;
  hip::DeviceProperties properties(int device) const;

 private:
  [[noreturn]] void fail(hip::Error result, const char* call) const;

  void* handle_;
};

}  // namespace gtime
