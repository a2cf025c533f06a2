#include "names/demangle.hpp"

#include <stdexcept>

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

}  // namespace

std::string demangle(const std::string& mangled) {
  std::string name;
  try {
    const int options = kWithParameters | kNoRecursionLimit;
    return cplus_demangle_v3_callback(mangled.c_str(), options, append, &name) != 0 ? name
                                                                                    : mangled;
  } catch (const std::length_error&) {
    return mangled;
  }
}

}  // namespace gtime
