#pragma once

// The ROUTE by which a scenario gets the driver's entry points:
//
//   linked                                      the dynamic linker
//   dlsym, dlsym_default, dlsym_next            dlsym on the driver's handle, or on those two
//   resolver_v1, resolver_v2                    that ABI of cuGetProcAddress, as linked
//   self_lookup_v1, self_lookup_v2              as NVIDIA's runtime does: dlsym gives a resolver,
//                                               which is asked for that ABI of itself

#include <string>

namespace gtime::programs {

void* find(const std::string& route, const char* symbol, void* linked, int version);

template <class Function>
struct EntryPoint {
  const char* symbol;
  Function* call;
};

// The version is a CUDA release in which a call's base name means this entry point.
#define ENTRY_POINT(symbol, version)                                               \
  EntryPoint<decltype(symbol)> {                                                   \
#symbol, reinterpret_cast < decltype(symbol)*>                                 \
                 (find(route, #symbol, reinterpret_cast <void*>(symbol), version)) \
  }

}  // namespace gtime::programs
