#include "binary/gpu/runtimes.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "names/text.hpp"

namespace gtime::binary {
namespace {

// Each text is kept in two parts, or gtime would find the whole in its own file.
std::string concatenated(const char* first, const char* second) {
  return std::string(first) + second;
}

struct RuntimeTexts {
  Runtime runtime;
  std::string library;
  // Texts of the runtime's own, which stay in a stripped file that has it built in.
  std::vector<std::string> own_texts;
};

const std::array<RuntimeTexts, 3> kRuntimeTexts = {{
    {Runtime::cuda_runtime,
     concatenated("libcudart", ".so"),
     {concatenated("cudaError", "CudartUnloading"),
      concatenated("CUDA driver version is insufficient", " for CUDA runtime version")}},
    {Runtime::cuda_driver, concatenated("libcuda", ".so")},
    {Runtime::hip,
     concatenated("libamdhip64", ".so"),
     {concatenated("hipError", "PriorLaunchFailure"), concatenated("AMD_LOG", "_MASK")}},
}};

// Wheels rename what they bundle, to such as libcudart-d0da41ae.so.11.0.
bool is_library(std::string_view path, std::string_view library) {
  const std::string_view name = file_name_of(path);
  const std::string_view stem = library.substr(0, library.find('.'));
  return name.starts_with(library) || name.starts_with(std::string(stem) + '-');
}

std::set<std::string_view> texts_in(std::span<const Region> loaded) {
  std::vector<std::string_view> texts;
  for (const RuntimeTexts& runtime : kRuntimeTexts) {
    texts.push_back(runtime.library);
    texts.insert(texts.end(), runtime.own_texts.begin(), runtime.own_texts.end());
  }
  std::set<std::string_view> found;
  for (const Region& region : loaded) {
    region.search(texts, [&](std::string_view text, uint64_t) { found.insert(text); });
  }
  return found;
}

}  // namespace

std::vector<RuntimeUse> find_runtimes(const ElfFile::Dynamic& dynamic,
                                      std::span<const Region> loaded) {
  const std::set<std::string_view> texts = texts_in(loaded);
  const auto is_held = [&](std::string_view text) { return texts.contains(text); };
  std::vector<RuntimeUse> uses;
  for (const auto& [runtime, library, own_texts] : kRuntimeTexts) {
    const auto is_it = [&library = library](const std::string& name) {
      return is_library(name, library);
    };
    if (is_it(dynamic.soname)) {
      uses.push_back({runtime, Linking::itself, dynamic.soname});
    } else if (const auto needed = std::ranges::find_if(dynamic.needed, is_it);
               needed != dynamic.needed.end()) {
      uses.push_back({runtime, Linking::shared, *needed});
    } else if (!own_texts.empty() && std::ranges::all_of(own_texts, is_held)) {
      uses.push_back({runtime, Linking::built_in});
    } else if (is_held(library)) {
      uses.push_back({runtime, Linking::at_run_time});
    }
  }
  return uses;
}

}  // namespace gtime::binary
