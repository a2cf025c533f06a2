#include "routes.hpp"

#include <dlfcn.h>

#include "support/gpu.hpp"
#include "support/scenario.hpp"

namespace gtime::programs {
namespace {

constexpr int kResolverV1 = 11030;
constexpr int kResolverV2 = 12000;

void* driver_symbol(const char* name) {
  return dlsym(dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD), name);
}

template <class Resolver>
Resolver* resolver_for(const std::string& route, Resolver* linked, int version) {
  if (route.starts_with("resolver")) return linked;
  auto* first =
      reinterpret_cast<decltype(&cuGetProcAddress_v2)>(driver_symbol("cuGetProcAddress_v2"));
  void* second = nullptr;
  CHECK(first("cuGetProcAddress", &second, version, 0, nullptr));
  return reinterpret_cast<Resolver*>(second);
}

void* resolve(const std::string& route, const std::string& symbol, int version) {
  const std::string base = symbol.substr(0, symbol.find('_'));
  const cuuint64_t flags = symbol.ends_with("_ptsz") ? CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM
                                                     : CU_GET_PROC_ADDRESS_DEFAULT;
  void* found = nullptr;
  if (route.ends_with("v1")) {
    auto* resolver = resolver_for(route, cuGetProcAddress, kResolverV1);
    CHECK(resolver(base.c_str(), &found, version, flags));
  } else {
    auto* resolver = resolver_for(route, cuGetProcAddress_v2, kResolverV2);
    CUdriverProcAddressQueryResult status = CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    CHECK(resolver(base.c_str(), &found, version, flags, &status));
    if (status != CU_GET_PROC_ADDRESS_SUCCESS) fail("the resolver's status was not set");
  }
  return found;
}

}  // namespace

void* find(const std::string& route, const char* symbol, void* linked, int version) {
  void* found = route == "linked"          ? linked
                : route == "dlsym"         ? driver_symbol(symbol)
                : route == "dlsym_default" ? dlsym(RTLD_DEFAULT, symbol)
                : route == "dlsym_next"    ? dlsym(RTLD_NEXT, symbol)
                                           : resolve(route, symbol, version);
  if (found == nullptr) fail(std::string(symbol) + " was not found");
  return found;
}

}  // namespace gtime::programs
