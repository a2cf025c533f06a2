#pragma once

// Kernels of known length on the fake runtime. A call that is refused ends the program.

#include <cstdio>
#include <cstdlib>

#include "hip7/exports.hpp"

namespace gtime::programs {

using namespace hip;
using namespace hip::fake;

// One batch of launches. tests/e2e/harness.py has the same two numbers.
inline constexpr int kBatchLaunches = 9;
inline constexpr int64_t kKernelNs = 200'000;
inline constexpr Dim3 kOne{1, 1, 1};

inline void check(Error result, const char* call) {
  constexpr int kRuntimeRefused = 71;
  if (result == kSuccess) return;
  std::fprintf(stderr, "scenario failed: %s gave %d\n", call, result);
  std::_Exit(kRuntimeRefused);
}
#define CHECK(call) ::gtime::programs::check(call, #call)

// Stands for a kernel's host code, and is as useless to whoever takes it for a module's function.
struct Stub {
  std::array<uint64_t, 4> code{1, 1, 1, 1};
};

// As the code that hipcc adds to a program does. Gives the fat binary.
inline void* register_stub(const Stub& stub, const char* name) {
  void* fat_binary = __hipRegisterFatBinary("");
  __hipRegisterFunction(fat_binary, &stub, name, name, 0, nullptr, nullptr, nullptr, nullptr,
                        nullptr);
  return fat_binary;
}

// For one thread at a time.
inline const void* new_stub(const char* name) {
  static std::array<Stub, 256> stubs;
  static size_t used = 0;
  register_stub(stubs.at(used), name);
  return &stubs[used++];
}

inline void* load_module() {
  void* module = nullptr;
  CHECK(hipModuleLoadData(&module, ""));
  return module;
}

inline void* function_of(void* module, const char* name) {
  void* function = nullptr;
  CHECK(hipModuleGetFunction(&function, module, name));
  return function;
}

inline void* create_stream(unsigned flags = kStreamNonBlocking) {
  void* stream = nullptr;
  CHECK(hipStreamCreateWithFlags(&stream, flags));
  return stream;
}

inline Error try_launch(const void* stub, void* stream, int64_t ns = kKernelNs, Dim3 block = kOne) {
  void* arguments[] = {&ns};
  return hipLaunchKernel(stub, kOne, block, arguments, 0, stream);
}

inline void launch(const void* stub, void* stream = nullptr, int count = kBatchLaunches,
                   int64_t ns = kKernelNs) {
  for (int i = 0; i < count; ++i) CHECK(try_launch(stub, stream, ns));
}

}  // namespace gtime::programs
