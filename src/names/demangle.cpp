#include "names/demangle.hpp"

#include <charconv>
#include <cstdint>
#include <stdexcept>
#include <string_view>

// From libiberty's demangle.h, which not every package of the library ships. It is used in place
// of __cxa_demangle, which refuses names over 1,024 characters: CUTLASS and Thrust have many.
extern "C" int cplus_demangle_v3_callback(const char* mangled, int options,
                                          void (*append)(const char*, size_t, void*), void* opaque);

namespace gtime {
namespace {

constexpr int kWithParameters = 1 << 0;     // DMGL_PARAMS
constexpr int kNoRecursionLimit = 1 << 18;  // DMGL_NO_RECURSE_LIMIT

// Back references let a short name expand exponentially.
constexpr size_t kMaxDemangledBytes = size_t{256} << 10;

void append(const char* piece, size_t size, void* opaque) {
  auto& name = *static_cast<std::string*>(opaque);
  if (name.size() + size > kMaxDemangledBytes) throw std::length_error("demangled name");
  name.append(piece, size);
}

// With separate compilation, nvcc puts "__nv_static_N_", N characters that stand for the file, and
// "_" before the name of a static kernel.
size_t length_of_file_prefix(std::string_view name) {
  constexpr std::string_view kStart = "__nv_static_";
  if (!name.starts_with(kStart)) return 0;
  uint16_t file_length = 0;
  const char* number_end =
      std::from_chars(name.data() + kStart.size(), name.data() + name.size(), file_length).ptr;
  const size_t length = number_end - name.data() + file_length + 2;
  return length < name.size() ? length : 0;
}

}  // namespace

std::string demangle(const std::string& mangled) {
  std::string name;
  try {
    const int options = kWithParameters | kNoRecursionLimit;
    const char* start = mangled.c_str() + length_of_file_prefix(mangled);
    return cplus_demangle_v3_callback(start, options, append, &name) != 0 ? name : mangled;
  } catch (const std::length_error&) {
    return mangled;
  }
}

}  // namespace gtime
