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
  std::string_view prefix;  // of its functions
  // Texts of the runtime's own, which stay in a stripped file that has it built in.
  std::vector<std::string> own_texts;
};

const std::array<RuntimeTexts, 3> kRuntimeTexts = {{
    {Runtime::cuda_runtime,
     concatenated("libcudart", ".so"),
     "cuda",
     {concatenated("cudaError", "CudartUnloading"),
      concatenated("CUDA driver version is insufficient", " for CUDA runtime version")}},
    {Runtime::cuda_driver, concatenated("libcuda", ".so"), "cu"},
    {Runtime::hip,
     concatenated("libamdhip64", ".so"),
     "hip",
     {concatenated("hipError", "PriorLaunchFailure"), concatenated("AMD_LOG", "_MASK")}},
}};

// Wheels rename what they bundle, to such as libcudart-d0da41ae.so.11.0.
bool is_library(std::string_view path, std::string_view library) {
  const std::string_view name = file_name_of(path);
  const std::string_view stem = library.substr(0, library.find('.'));
  return name.starts_with(library) || name.starts_with(std::string(stem) + '-');
}

// What follows the prefix in the calls that no user of a runtime does without. Other libraries have
// the same prefixes, as in cuFileRead.
constexpr auto kCallFamilies = std::to_array<std::string_view>(
    {"Ctx",       "Device",       "Event",          "ExtLaunch",
     "ExtModule", "Free",         "Func",           "GetDevice",
     "GetError",  "GetLastError", "GetProcAddress", "Graph",
     "Host",      "Init",         "Launch",         "Library",
     "Malloc",    "Mem",          "Module",         "RegisterFatBinary",
     "SetDevice", "Stream"});

bool imports_call(const ElfFile::Symbol& symbol, std::string_view prefix) {
  std::string_view name = symbol.name;
  if (name.starts_with("__")) name.remove_prefix(2);
  return symbol.entry.st_shndx == SHN_UNDEF && name.starts_with(prefix) &&
         std::ranges::any_of(kCallFamilies, [&](std::string_view family) {
           return name.substr(prefix.size()).starts_with(family);
         });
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
                                      std::span<const ElfFile::Symbol> dynamic_symbols,
                                      std::span<const Region> loaded) {
  const std::set<std::string_view> texts = texts_in(loaded);
  const auto is_held = [&](std::string_view text) { return texts.contains(text); };
  std::vector<RuntimeUse> uses;
  for (const auto& [runtime, library, prefix, own_texts] : kRuntimeTexts) {
    const auto is_its_call = [prefix = prefix](const ElfFile::Symbol& symbol) {
      return imports_call(symbol, prefix);
    };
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
    } else if (std::ranges::any_of(dynamic_symbols, is_its_call)) {
      uses.push_back({runtime, Linking::imported});
    } else if (is_held(library)) {
      uses.push_back({runtime, Linking::at_run_time});
    }
  }
  return uses;
}

}  // namespace gtime::binary
