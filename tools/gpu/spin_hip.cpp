#include "gpu/spin_hip.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <stdexcept>

#define GTIME_RTC_FIND(name) reinterpret_cast<decltype(&hip::api::name)>(find(#name))
#define GTIME_RTC_CALL(name, ...) check(GTIME_RTC_FIND(name)(__VA_ARGS__), #name)

namespace gtime {
namespace {

// The rate is in fixed point, since a division would add a hundred instructions to the spin. Times
// are signed, since scalar reads can finish out of order. The count of turns ends the loop only if
// the clock stands still, as wall_clock64 does where ROCm has no instruction for it.
constexpr const char* kSpinSource = R"(
constexpr unsigned long long kTicksPerNs = (kClockKhz << 32) / 1000000;
static __device__ void spin_for(unsigned long long duration_ns) {
  if (duration_ns == 0) return;
  const long long start = wall_clock64();
  const unsigned bounded_ns = duration_ns < 1000000000 ? duration_ns : 1000000000;
  const long long ticks = (bounded_ns * kTicksPerNs + 0xffffffff) >> 32;
  for (unsigned turn = 0; turn < bounded_ns; ++turn) {
    if (wall_clock64() - start >= ticks) return;
  }
}
)";

std::string source_of(const std::vector<std::string>& names, int clock_khz) {
  std::string source =
      "constexpr unsigned long long kClockKhz = " + std::to_string(clock_khz) + ";" + kSpinSource;
  for (const std::string& name : names) {
    source +=
        "extern \"C\" __global__ void " + name + "(unsigned long long ns) { spin_for(ns); }\n";
  }
  return source;
}

// The rates are those of AMD's instruction set manuals and of LLVM's C library.
int usual_clock_khz(const std::string& target) {
  if (target.starts_with("gfx900")) return 27'000;
  for (const char* prefix : {"gfx906", "gfx908", "gfx90a"}) {
    if (target.starts_with(prefix)) return 25'000;
  }
  for (const char* prefix : {"gfx94", "gfx95", "gfx10", "gfx11", "gfx12"}) {
    if (target.starts_with(prefix)) return 100'000;
  }
  throw std::runtime_error("this HIP runtime does not give the rate of the wall clock of a " +
                           target + ", so no kernel can spin for a known time; update ROCm");
}

// hiprtc has a library of its own since ROCm 5.3, and was in the runtime's too until ROCm 7.
void* load_compiler(const HipRuntime& runtime) {
  const std::string name =
      "libhiprtc.so." + std::to_string(runtime.version() / hip::version_of(1, 0));
  const std::string file = runtime.file();
  const std::string folder = file.substr(0, file.rfind('/') + 1);
  // Python's packages of ROCm leave the release out of the name.
  for (const std::string& candidate : {folder + name, folder + "libhiprtc.so", name}) {
    if (void* library = dlopen(candidate.c_str(), RTLD_NOW)) return library;
  }
  const std::string cause = dlerror();
  if (dlsym(runtime.handle(), "hiprtcCompileProgram") != nullptr) return runtime.handle();
  throw std::runtime_error("the test kernel needs hiprtc, HIP's run-time compiler (" + cause +
                           "); install the package that has " + name +
                           ", which is hip-runtime-amd in AMD's repositories");
}

class Compiler {
 public:
  explicit Compiler(const HipRuntime& runtime) : library_(load_compiler(runtime)) {}

  std::vector<char> compile(const std::string& source, const std::string& target) {
    GTIME_RTC_CALL(hiprtcCreateProgram, &program_, source.c_str(), "spin.hip", 0, nullptr, nullptr);
    // Without it hiprtc opens libamdhip64.so, which may be missing or of another release.
    const std::string option = "--offload-arch=" + target;
    const char* options = option.c_str();
    GTIME_RTC_CALL(hiprtcCompileProgram, program_, 1, &options);
    size_t size = 0;
    GTIME_RTC_CALL(hiprtcGetCodeSize, program_, &size);
    std::vector<char> code(size);
    GTIME_RTC_CALL(hiprtcGetCode, program_, code.data());
    return code;
  }

 private:
  void* find(const char* name) const {
    if (void* function = dlsym(library_, name)) return function;
    throw std::runtime_error(std::string("hiprtc has no ") + name + "; update ROCm");
  }

  void check(int result, const char* call) const {
    if (result == 0) return;
    throw std::runtime_error(std::string(call) + " gave " +
                             GTIME_RTC_FIND(hiprtcGetErrorString)(result) + " (" + log_line() +
                             "); check that ROCm's comgr is installed, and knows this GPU");
  }

  std::string log_line() const {
    constexpr size_t kLongest = 400;
    size_t size = 0;
    if (program_ != nullptr) GTIME_RTC_FIND(hiprtcGetProgramLogSize)(program_, &size);
    if (size <= 1) return "no log";
    std::string log(size, '\0');
    GTIME_RTC_FIND(hiprtcGetProgramLog)(program_, log.data());
    log.resize(std::min(log.find_last_not_of(std::string("\n\0", 2)) + 1, kLongest));
    std::replace(log.begin(), log.end(), '\n', ' ');
    return log;
  }

  void* library_;
  void* program_ = nullptr;
};

}  // namespace

HipSpinKernels load_hip_spin_kernels(const HipRuntime& runtime, int device,
                                     const std::vector<std::string>& names) {
  GTIME_HIP_CALL(runtime, hipSetDevice, device);
  const std::string target = runtime.properties(device).architecture.data();
  HipSpinKernels kernels;
  // Old releases refuse the question, and on some cards the answer is 0.
  const hip::Error asked = GTIME_HIP_FIND(runtime, hipDeviceGetAttribute)(
      &kernels.clock_khz, hip::kAttributeWallClockRate, device);
  kernels.clock_is_assumed = asked != hip::kSuccess || kernels.clock_khz <= 0;
  if (kernels.clock_is_assumed) kernels.clock_khz = usual_clock_khz(target);

  kernels.code = Compiler(runtime).compile(source_of(names, kernels.clock_khz), target);
  void* module = nullptr;
  GTIME_HIP_CALL(runtime, hipModuleLoadData, &module, kernels.code.data());
  for (const std::string& name : names) {
    GTIME_HIP_CALL(runtime, hipModuleGetFunction, &kernels.functions.emplace_back(), module,
                   name.c_str());
  }
  return kernels;
}

}  // namespace gtime
