#include <cuda.h>
#include <dlfcn.h>
#include <fmt/format.h>

#include <array>

#include "doctor/backend.hpp"
#include "gpu/library.hpp"
#include "gpu/spin_ptx.hpp"

// Found at run time, so that gtime starts on a machine with no driver.
#define GTIME_FIND(name) reinterpret_cast<decltype(&(name))>(library_.find(#name))
#define GTIME_CALL(name, ...) check(GTIME_FIND(name)(__VA_ARGS__), #name)

namespace gtime::doctor {
namespace {

constexpr const char* kDriverLibrary = "libcuda.so.1";

const char* advice_for(CUresult result) {
  switch (result) {
    case CUDA_ERROR_NO_DEVICE:
      return "; check that nvidia-smi lists a GPU, and that CUDA_VISIBLE_DEVICES does not hide it";
    case CUDA_ERROR_STUB_LIBRARY:
      return "; take the CUDA Toolkit's stubs folder out of LD_LIBRARY_PATH";
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
      return "; the library and the kernel module differ, as after an update without a reboot";
    case CUDA_ERROR_OUT_OF_MEMORY:
    case CUDA_ERROR_DEVICE_UNAVAILABLE:
      return "; another program may hold this GPU, so try another with --device";
    default:
      return "";
  }
}

void* load_driver() {
  if (void* library = dlopen(kDriverLibrary, RTLD_NOW)) return library;
  throw std::runtime_error(
      fmt::format("no NVIDIA driver could be loaded ({}); install one, or start the container "
                  "with access to the GPU (docker run --gpus all)",
                  dlerror()));
}

class CudaBackend : public Backend {
 public:
  DriverInfo driver() const override {
    int version = 0;
    GTIME_CALL(cuDriverGetVersion, &version);
    return {.version = fmt::format("CUDA {}.{}", version / 1000, version % 1000 / 10),
            .library = library_.file(),
            .simulated = library_.is_simulated()};
  }

  std::vector<DeviceInfo> find_devices() override {
    GTIME_CALL(cuInit, 0);
    int count = 0;
    GTIME_CALL(cuDeviceGetCount, &count);
    if (count == 0) check(CUDA_ERROR_NO_DEVICE, "cuDeviceGetCount");
    std::vector<DeviceInfo> devices(count);
    for (int ordinal = 0; ordinal < count; ++ordinal) devices[ordinal] = info_of(device(ordinal));
    return devices;
  }

  std::optional<SpinClock> open(int ordinal, const std::vector<std::string>& kernels) override {
    CUcontext context = nullptr;
    GTIME_CALL(cuDevicePrimaryCtxRetain, &context, device(ordinal));
    GTIME_CALL(cuCtxSetCurrent, context);
    GTIME_CALL(cuStreamCreate, &created_, CU_STREAM_NON_BLOCKING);
    CUmodule module = nullptr;
    GTIME_CALL(cuModuleLoadData, &module, spin_ptx(kernels).c_str());
    for (const std::string& name : kernels) {
      GTIME_CALL(cuModuleGetFunction, &functions_.emplace_back(), module, name.c_str());
    }
    return std::nullopt;
  }

  void launch(size_t kernel, uint64_t spin_ns, StreamChoice stream) override {
    std::array<void*, 1> parameters{&spin_ns};
    check(launch_(functions_[kernel], 1, 1, 1, 1, 1, 1, 0, handle_of(stream), parameters.data(),
                  nullptr),
          "cuLaunchKernel");
  }

  void wait(StreamChoice stream) override {
    check(synchronize_(handle_of(stream)), "cuStreamSynchronize");
  }

 private:
  void check(CUresult result, const char* call) const {
    if (result == CUDA_SUCCESS) return;
    const char* name = nullptr;
    GTIME_FIND(cuGetErrorName)(result, &name);
    const std::string error = name ? name : fmt::format("error {}", static_cast<int>(result));
    throw std::runtime_error(fmt::format("{} gave {}{}", call, error, advice_for(result)));
  }

  CUdevice device(int ordinal) const {
    CUdevice found = 0;
    GTIME_CALL(cuDeviceGet, &found, ordinal);
    return found;
  }

  DeviceInfo info_of(CUdevice which) const {
    const auto attribute = [&](CUdevice_attribute key) {
      int value = 0;
      GTIME_CALL(cuDeviceGetAttribute, &value, key, which);
      return static_cast<uint64_t>(value);
    };
    std::array<char, 256> name{};
    GTIME_CALL(cuDeviceGetName, name.data(), name.size() - 1, which);
    size_t memory_bytes = 0;
    GTIME_CALL(cuDeviceTotalMem_v2, &memory_bytes, which);
    return {.name = name.data(),
            .architecture =
                fmt::format("sm_{}{}", attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
                            attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)),
            .multiprocessors = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
            .memory_bytes = memory_bytes};
  }

  CUstream handle_of(StreamChoice stream) const {
    return stream == StreamChoice::created ? created_ : nullptr;
  }

  GpuLibrary library_{load_driver(), kDriverLibrary, "the driver"};
  // These two are timed, so they are looked up beforehand.
  decltype(&cuLaunchKernel) launch_ = GTIME_FIND(cuLaunchKernel);
  decltype(&cuStreamSynchronize) synchronize_ = GTIME_FIND(cuStreamSynchronize);
  CUstream created_ = nullptr;
  std::vector<CUfunction> functions_;
};

}  // namespace

std::unique_ptr<Backend> load_cuda_backend() { return std::make_unique<CudaBackend>(); }

}  // namespace gtime::doctor
