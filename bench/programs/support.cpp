#include "support.hpp"

#include <cstdio>
#include <cstdlib>
#include <fstream>

#include "gpu/spin_ptx.hpp"

namespace gtime::bench {

void check(CUresult result, const char* file, int line) {
  if (result == CUDA_SUCCESS) return;
  std::fprintf(stderr, "CUDA error %d at %s:%d\n", result, file, line);
  std::_Exit(1);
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

int64_t resident_bytes() {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word;) {
    if (int64_t kib = 0; word == "VmRSS:" && status >> kib) return kib * 1024;
  }
  return -1;
}

}  // namespace gtime::bench
