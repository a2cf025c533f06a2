#include "support.hpp"

#include <charconv>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "gpu/spin_ptx.hpp"

namespace gtime::bench {

void check(CUresult result, const char* file, int line) {
  if (result == CUDA_SUCCESS) return;
  std::fprintf(stderr, "CUDA error %d at %s:%d\n", result, file, line);
  std::_Exit(1);
}

void exit_with_usage(const char* usage) {
  std::fprintf(stderr, "usage: %s\n", usage);
  std::_Exit(2);
}

uint64_t number_or_usage(const char* text, const char* usage) {
  const char* end = text + std::strlen(text);
  uint64_t number = 0;
  const auto [stop, error] = std::from_chars(text, end, number);
  if (error != std::errc() || stop != end) exit_with_usage(usage);
  return number;
}

int64_t now_ns() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

CUcontext open_gpu() {
  CUcontext context = nullptr;
  check(cuInit(0));
  check(cuDevicePrimaryCtxRetain(&context, 0));
  check(cuCtxSetCurrent(context));
  return context;
}

std::vector<CUfunction> load_kernels(const std::vector<std::string>& names) {
  CUmodule module = nullptr;
  check(cuModuleLoadData(&module, spin_ptx(names).c_str()));
  std::vector<CUfunction> kernels;
  for (const std::string& name : names) {
    check(cuModuleGetFunction(&kernels.emplace_back(), module, name.c_str()));
  }
  return kernels;
}

CUstream create_stream() {
  CUstream stream = nullptr;
  check(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  return stream;
}

}  // namespace gtime::bench
