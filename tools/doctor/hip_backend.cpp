#include "doctor/backend.hpp"
#include "gpu/spin_hip.hpp"
#include "hip_abi/names.hpp"

namespace gtime::doctor {
namespace {

class HipBackend : public Backend {
 public:
  DriverInfo driver() const override {
    return {.version = hip::version_text(runtime_.version()),
            .library = runtime_.file(),
            .simulated = runtime_.is_simulated()};
  }

  std::vector<DeviceInfo> find_devices() override {
    int count = 0;
    GTIME_HIP_CALL(runtime_, hipGetDeviceCount, &count);
    if (count == 0) runtime_.check(hip::kNoDevice, "hipGetDeviceCount");
    std::vector<DeviceInfo> devices(count);
    for (int device = 0; device < count; ++device) {
      const hip::DeviceProperties properties = runtime_.properties(device);
      devices[device] = {.name = hip::name_of(properties),
                         .architecture = hip::architecture_of(properties),
                         .multiprocessors = static_cast<uint64_t>(properties.multiprocessors),
                         .memory_bytes = properties.memory_bytes};
    }
    return devices;
  }

  std::optional<SpinClock> open(int device, const std::vector<std::string>& kernels) override {
    kernels_ = load_hip_spin_kernels(runtime_, device, kernels);
    GTIME_HIP_CALL(runtime_, hipStreamCreateWithFlags, &created_, hip::kStreamNonBlocking);
    return SpinClock{static_cast<uint64_t>(kernels_.clock_khz), kernels_.clock_is_assumed};
  }

  void launch(size_t kernel, uint64_t spin_ns, StreamChoice stream) override {
    std::array<void*, 1> parameters{&spin_ns};
    runtime_.check(launch_(kernels_.functions[kernel], 1, 1, 1, 1, 1, 1, 0, handle_of(stream),
                           parameters.data(), nullptr),
                   "hipModuleLaunchKernel");
  }

  void wait(StreamChoice stream) override {
    runtime_.check(synchronize_(handle_of(stream)), "hipStreamSynchronize");
  }

 private:
  void* handle_of(StreamChoice stream) const {
    return stream == StreamChoice::created ? created_ : nullptr;
  }

  HipRuntime runtime_;
  // These two are timed, so they are looked up beforehand.
  decltype(&hip::api::hipModuleLaunchKernel) launch_ =
      GTIME_HIP_FIND(runtime_, hipModuleLaunchKernel);
  decltype(&hip::api::hipStreamSynchronize) synchronize_ =
      GTIME_HIP_FIND(runtime_, hipStreamSynchronize);
  void* created_ = nullptr;
  HipSpinKernels kernels_;
};

}  // namespace

std::unique_ptr<Backend> load_hip_backend() { return std::make_unique<HipBackend>(); }

}  // namespace gtime::doctor
