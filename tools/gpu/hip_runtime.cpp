#include "gpu/hip_runtime.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <sstream>
#include <stdexcept>
#include <vector>

namespace gtime {
namespace {

constexpr std::array kLibraryNames = {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5",
                                      "libamdhip64.so"};

std::vector<std::string> chosen_folders() {
  std::vector<std::string> folders;
  if (const char* path = std::getenv("LD_LIBRARY_PATH")) {
    std::istringstream list(path);
    for (std::string folder; std::getline(list, folder, ':');) {
      if (!folder.empty()) folders.push_back(folder);
    }
  }
  if (const char* rocm = std::getenv("ROCM_PATH"); rocm != nullptr && *rocm != '\0') {
    folders.push_back(std::string(rocm) + "/lib");
  }
  return folders;
}

// Null if there is no such library. One that is broken is not passed over for an older one.
void* load_if_present(const std::string& name) {
  if (void* library = dlopen(name.c_str(), RTLD_NOW)) return library;
  const std::string cause = dlerror();
  if (cause.starts_with(name + ": cannot open shared object file")) return nullptr;
  throw std::runtime_error("the HIP runtime " + name + " does not load (" + cause + ")");
}

// A release that the user has chosen comes before the newest that is installed.
void* load_runtime() {
  for (const std::string& folder : chosen_folders()) {
    for (const char* name : kLibraryNames) {
      if (void* library = load_if_present(folder + "/" + name)) return library;
    }
  }
  for (const char* name : kLibraryNames) {
    for (const std::string folder : {"", "/opt/rocm/lib/"}) {
      if (void* library = load_if_present(folder + name)) return library;
    }
  }
  throw std::runtime_error(
      "no HIP runtime (libamdhip64.so) was found; install ROCm, or name its folder in ROCM_PATH");
}

const char* advice_for(hip::Error result) {
  switch (result) {
    case hip::kNoDevice:
    case hip::kInvalidDevice:  // what ROCm 5 says when there is none
      return "; check that rocminfo lists a GPU, that you may open /dev/kfd, and that "
             "HIP_VISIBLE_DEVICES does not hide it";
    case hip::kOutOfMemory:
      return "; another program may hold this GPU";
    default:
      return "";
  }
}

}  // namespace

HipRuntime::HipRuntime() : GpuLibrary(load_runtime(), kLibraryNames.back(), "ROCm") {}

int HipRuntime::version() const {
  int found = 0;
  GTIME_HIP_CALL(*this, hipRuntimeGetVersion, &found);
  return found;
}

hip::DeviceProperties HipRuntime::properties(int device) const {
  hip::DeviceProperties found{};
  GTIME_HIP_CALL(*this, hipGetDeviceProperties, &found, device);
  return found;
}

void HipRuntime::fail(hip::Error result, const char* call) const {
  const char* name = GTIME_HIP_FIND(*this, hipGetErrorName)(result);
  const std::string error = name != nullptr ? name : "error " + std::to_string(result);
  throw std::runtime_error(std::string(call) + " gave " + error + advice_for(result));
}

}  // namespace gtime
