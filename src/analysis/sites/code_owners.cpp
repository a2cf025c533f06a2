#include "analysis/sites/code_owners.hpp"

#include <algorithm>

#include "binary/symbols/function_symbols.hpp"
#include "names/python_files.hpp"
#include "names/spellings.hpp"
#include "names/text.hpp"

namespace gtime {
namespace {

// Whole names where that is possible: librocksdb and libcuda_helpers are nobody's GPU library.
bool is_vendor_library(std::string_view stem) {
  // clang-format off
  return equals_any(stem, {
      "libgtime", "libcuda", "libcudart", "libcublas", "libcublasLt", "libcublasmp", "libnvblas",
      "libcufft", "libcufftw", "libcufftMp", "libcurand", "libcusolver", "libcusolverMg",
      "libcusolverMp", "libcusparse", "libcusparseLt", "libcudss", "libcufile", "libcupti",
      "libcustatevec", "libnccl", "libnvcomp", "libnvcuvid", "libnvidia", "libnvjpeg",
      "libnvjpeg2k", "libnvoptix", "libnvrtc",
      "libamdhip64", "libhsa", "librccl", "libMIOpen", "librocalution", "librocblas", "librocfft",
      "librocrand", "librocsolver", "librocsparse", "libroctracer64", "libhipblas", "libhipblaslt",
      "libhipfft", "libhiprand", "libhiprtc", "libhipsolver", "libhipsparse", "libhipsparselt",
      "libhiptensor"}) ||
    starts_with_any(stem, {
      "libcudnn", "libcutensor", "libnpp", "libnvinfer", "libnvshmem", "libmigraphx",
      "librocprofiler"});
  // clang-format on
}

bool is_toolkit_file(std::string_view path) {
  const std::string_view name = file_name_of(path);
  if (name.ends_with(".cudafe1.stub.c") || name == "cuda_runtime.h") return true;
  // A project's own folder may well be called thrust, but these libraries have only headers.
  const std::string_view ending = name.substr(name.rfind('.') + 1);
  if (equals_any(ending, {"c", "cc", "cpp", "cxx", "cu", "hip"})) return false;
  return holds_any(
      path, {"/include/c++/", "-linux/include/", "/include/crt/", "/include/cccl/", "/cuda/std/",
             "/cuda/__", "/thrust/", "/cub/", "/include/cutlass/", "/include/hip/hip_",
             "/hip/amd_detail/", "/hip/nvidia_detail/", "/rocprim/", "/hipcub/"});
}

bool is_toolkit_function(const binary::FunctionName& function) {
  const std::string& name = function.plain;
  if (starts_with_any(name, {"std::", "__gnu_cxx::"})) {
    // These exist to call the user's code, which is then inlined into them.
    return !starts_with_any(name, {"std::_Function_handler::", "std::thread::"}) &&
           !holds_any(function.full, {"{lambda"});
  }
  return starts_with_any(
             name, {"libcudart_static_", "cudart::", "__cuda", "cudaLaunchKernelEx::", "thrust::",
                    "cub::", "cuda::std::", "cuda::__", "cutlass::", "rocprim::", "hipcub::"}) ||
         equals_any(name, {"cudaLaunchKernel", "cudaLaunchKernelEx", "cudaLaunchCooperativeKernel",
                           "hipLaunchKernel", "hipLaunchKernelGGL", "hipExtLaunchKernelGGL",
                           "hipLaunchCooperativeKernel"});
}

}  // namespace

ModuleOwner owner_of_module(std::string_view path) {
  // Wheels rename what they bundle, to such as libcudart-d0da41ae.so.11.0.
  const std::string_view stem = up_to_any(file_name_of(path), ".-");
  const std::string_view package = installed_package_of(path);
  if (is_vendor_library(stem) || package == "nvidia") return ModuleOwner::vendor;
  if (equals_any(stem, {"ld", "libc", "libpthread", "libstdc++", "libc++", "libgcc_s", "libgomp",
                        "libomp", "libiomp5", "libffi"})) {
    return ModuleOwner::system;
  }
  if (equals_any(stem, {"python", "python3", "libpython3"}) || holds_any(path, {"/lib-dynload/"}))
    return ModuleOwner::interpreter;
  if (!package.empty() ||
      equals_any(stem,
                 {"libtorch", "libtorch_cpu", "libtorch_cuda", "libtorch_cuda_linalg",
                  "libtorch_hip", "libtorch_python", "libc10", "libc10_cuda", "libc10_hip"})) {
    return ModuleOwner::framework;
  }
  return ModuleOwner::user;
}

// The interfaces are C, so a name with parameters is someone's wrapper.
bool is_runtime_entry(std::string_view function) {
  return !holds_any(function, {"("}) &&
         starts_with_any(
             function, {"cudaLaunchKernel", "__cudaLaunchKernel", "cudaLaunchCooperativeKernel",
                        "cudaGraphLaunch", "cudaMemcpy", "cudaMemset", "cudaMalloc", "cudaFree",
                        "cudaHostAlloc", "cudaHostRegister", "cudaHostUnregister",
                        "cudaDeviceSynchronize", "cudaStreamSynchronize", "cudaEventSynchronize"});
}

bool is_vendor_entry(std::string_view function) {
  const std::string_view prefix = up_to_any(function, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
  return is_runtime_entry(function) || (prefix != function && !holds_any(function, {"("}) &&
                                        equals_any(prefix, {"cublas", "cudnn", "cufft", "curand",
                                                            "cusolver", "cusparse", "nccl"}));
}

bool is_toolkit_code(const binary::SourceFrame& frame) {
  if (holds_any(frame.function.full, {"__device_stub_"})) return true;
  return frame.file.empty() ? is_toolkit_function(frame.function) : is_toolkit_file(frame.file);
}

bool is_host_side_of(const binary::FunctionName& function, std::string_view kernel) {
  if (function.full.empty()) return false;
  const auto [full, plain] = binary::function_name_of(kernel);
  // Debug information may give neither parameters nor scopes.
  if (!function.full.ends_with(')')) return ("::" + plain).ends_with("::" + function.plain);
  // The two sides spell a lambda differently among a template's arguments.
  return holds_any(full, {"lambda"}) ? function.plain == plain : function.full == full;
}

bool is_autograd_step(const binary::FunctionName& function) {
  const std::string& name = function.plain;
  return name.starts_with("torch::autograd::") &&
         (name.ends_with("::apply") || name.ends_with("::InputBuffer::add"));
}

}  // namespace gtime
