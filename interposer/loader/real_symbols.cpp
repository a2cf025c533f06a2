#include "loader/real_symbols.hpp"

#include <dlfcn.h>

#include <atomic>
#include <initializer_list>

// The linker defines these: the start of this library and the end of its code.
extern "C" __attribute__((visibility("hidden"))) const char __ehdr_start[], __etext[];  // NOLINT

namespace gtime {
namespace {

// A lookup by version passes other tools' hooks.
void* find_in_glibc(const char* name) {
  // Since 2.34; before that on x86-64; before that on aarch64.
  for (const char* version : {"GLIBC_2.34", "GLIBC_2.2.5", "GLIBC_2.17"}) {
    if (void* found = dlvsym(RTLD_NEXT, name, version)) return found;
  }
  return nullptr;
}

DlsymFunction glibc_dlsym() {
  static constinit std::atomic<DlsymFunction> cached;
  if (cached == nullptr) cached = reinterpret_cast<DlsymFunction>(find_in_glibc("dlsym"));
  return cached;
}

void* without_error(void* result) {
  if (result == nullptr) dlerror();
  return result;
}

}  // namespace

DlsymFunction next_dlsym() {
  static constinit std::atomic<DlsymFunction> cached;
  if (cached == nullptr) cached = reinterpret_cast<DlsymFunction>(find_next_symbol("dlsym"));
  return cached;
}

bool is_glibc_dlsym(const void* address) {
  return address == reinterpret_cast<void*>(glibc_dlsym());
}

bool is_glibc_dlclose(int (*function)(void*)) {
  static constinit std::atomic<void*> cached;
  if (cached == nullptr) cached = find_in_glibc("dlclose");
  return reinterpret_cast<void*>(function) == cached;
}

void* find_symbol(void* library, const char* name) {
  return without_error(glibc_dlsym()(library, name));
}

void* find_next_symbol(const char* name) { return find_symbol(RTLD_NEXT, name); }

void* pin_library_containing(const void* address) {
  Dl_info info{};
  if (dladdr(address, &info) == 0) return nullptr;
  return without_error(dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD));
}

const link_map* shim_link() {
  Dl_info info{};
  link_map* own = nullptr;
  dladdr1(__ehdr_start, &info, reinterpret_cast<void**>(&own), RTLD_DL_LINKMAP);
  return own;
}

bool is_in_shim(const void* address) {
  const auto at = reinterpret_cast<uintptr_t>(address);
  return at >= reinterpret_cast<uintptr_t>(__ehdr_start) &&
         at < reinterpret_cast<uintptr_t>(__etext);
}

bool is_in_main_program(const void* address) {
  Dl_info info{};
  link_map* object = nullptr;
  return dladdr1(address, &info, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP) != 0 &&
         object->l_prev == nullptr;
}

}  // namespace gtime
