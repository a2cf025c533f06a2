// A mock training loop for scripts/demo to time. It knows nothing of gtime.

#include <cuda.h>

#include <algorithm>
#include <cstdio>
#include <random>
#include <stdexcept>
#include <string_view>

#include "gpu/spin_ptx.hpp"
#include "kernels.hpp"

namespace gtime::demo {
namespace {

constexpr int kSteps = 25;
constexpr int kLayers = 4;

void check(CUresult result, const char* call) {
  if (result == CUDA_SUCCESS) return;
  const char* error = nullptr;
  cuGetErrorName(result, &error);
  throw std::runtime_error(std::string(call) + " gave " + (error ? error : "an unknown error"));
}

std::string kernels_ptx() {
  std::vector<std::string> names(kKernels.size());
  std::ranges::transform(kKernels, names.begin(), &Kernel::mangled_name);
  return spin_ptx(names);
}

// The first device, with the kernels loaded. The driver frees it all when the process ends.
class Gpu {
 public:
  Gpu() {
    check(cuInit(0), "cuInit");
    check(cuDeviceGet(&device_, 0), "cuDeviceGet");
    CUcontext context = nullptr;
    check(cuDevicePrimaryCtxRetain(&context, device_), "cuDevicePrimaryCtxRetain");
    check(cuCtxSetCurrent(context), "cuCtxSetCurrent");
    check(cuModuleLoadData(&module_, kernels_ptx().c_str()), "cuModuleLoadData");
  }

  std::string name() const {
    std::array<char, 256> text{};
    check(cuDeviceGetName(text.data(), text.size(), device_), "cuDeviceGetName");
    return text.data();
  }

  void launch(const Kernel& kernel, CUstream stream) {
    CUfunction function = nullptr;
    check(cuModuleGetFunction(&function, module_, kernel.mangled_name), "cuModuleGetFunction");
    auto duration_ns =
        static_cast<uint64_t>(static_cast<double>(kernel.typical_ns) * (0.92 + slowdown_(random_)));
    std::array<void*, 1> parameters{&duration_ns};
    check(cuLaunchKernel(function, kernel.blocks, 1, 1, kernel.threads, 1, 1, 0, stream,
                         parameters.data(), nullptr),
          "cuLaunchKernel");
  }

 private:
  CUdevice device_ = 0;
  CUmodule module_ = nullptr;
  // A tail of slow launches, the same in every run, sets the median, p99 and maximum apart.
  std::minstd_rand random_;
  std::exponential_distribution<double> slowdown_{12};
};

CUstream create_stream() {
  CUstream stream = nullptr;
  check(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING), "cuStreamCreate");
  return stream;
}

void train(Gpu& gpu) {
  CUstream input = create_stream();
  CUstream compute = create_stream();
  for (int step = 0; step < kSteps; ++step) {
    gpu.launch(kLoadBatch, input);
    for (int layer = 0; layer < kLayers; ++layer) {
      for (const Kernel& kernel : {kLayerNorm, kAttention, kLayerNorm, kGemm, kGelu, kGemm}) {
        gpu.launch(kernel, compute);
      }
    }
    gpu.launch(kAdam, compute);
  }
  check(cuStreamSynchronize(input), "cuStreamSynchronize");
  check(cuStreamSynchronize(compute), "cuStreamSynchronize");
}

}  // namespace
}  // namespace gtime::demo

int main(int argc, char** argv) {
  const bool probe = argc == 2 && std::string_view(argv[1]) == "--probe";
  if (argc > 1 && !probe) {
    std::fputs("usage: gtime-demo [--probe]\n  --probe  only name the GPU, if one works\n", stderr);
    return 2;
  }
  try {
    gtime::demo::Gpu gpu;
    if (probe) {
      std::puts(gpu.name().c_str());
    } else {
      gtime::demo::train(gpu);
      std::printf("%d mock training steps on %s\n", gtime::demo::kSteps, gpu.name().c_str());
    }
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "gtime-demo: %s\n", error.what());
    return 1;
  }
}
