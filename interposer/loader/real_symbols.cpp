#include "loader/real_symbols.hpp"

#include <dlfcn.h>
#include <sys/auxv.h>

#include <atomic>
#include <initializer_list>

#include "loader/hook.hpp"
#include "loader/link_chain.hpp"

// The linker defines these: the start of this library and the end of its code.
extern "C" __attribute__((visibility("hidden"))) const char __ehdr_start[], __etext[];  // NOLINT

namespace gtime {
namespace {

// A lookup by version passes other tools' hooks.
void* find_in_glibc(const char* name) {
  // Since 2.34; before that on x86-64; before that on aarch64.
  for (const char* version : {"GLIBC_2.34", "GLIBC_2.2.5", "GLIBC_2.17"}) {
    if (void* found = next_dlvsym()(RTLD_NEXT, name, version)) return found;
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

// The other lookups start from this one. The first call comes while the shim is being loaded, so
// the walk needs no lock.
DlvsymFunction next_dlvsym() {
  static constinit std::atomic<uintptr_t> cached;
  for (const link_map* link = nullptr; cached == 0;) {
    link = link != nullptr ? link->l_next : first_behind_shim();
    if (link == shim_link()) continue;
    if (const uintptr_t found = object_of(*link).find_export("dlvsym")) cached = found;
  }
  return reinterpret_cast<DlvsymFunction>(cached.load());  // NOLINT(performance-no-int-to-ptr)
}

bool is_glibc_dlclose(int (*function)(void*)) {
  static constinit std::atomic<void*> cached;
  if (cached == nullptr) cached = find_in_glibc("dlclose");
  return reinterpret_cast<void*>(function) == cached;
}

void* find_symbol(void* library, const char* name) {
  return without_error(glibc_dlsym()(library, name));
}

void* find_next_symbol(const char* name) {
  if (is_preloaded()) return find_symbol(RTLD_NEXT, name);
  // RTLD_NEXT would search only what the shim itself needs.
  void* global = find_symbol(RTLD_DEFAULT, name);
  // That may be only the program's PLT entry, which leads back to the shim.
  if (is_in_main_program(global)) global = find_in_chain(first_behind_shim(), name);
  if (!is_in_shim(global)) return global;
  // The shim hides the functions of a library that has become global since, but for this one.
  const Hook* hook = find_hook(name);
  if (hook == nullptr) return nullptr;
  void* unhooked = find_symbol(RTLD_DEFAULT, list_of(*hook).library.unhooked_function);
  return unhooked != nullptr ? find_in_library(library_containing(unhooked), name) : nullptr;
}

bool is_in_shim(const void* address) {
  const auto at = reinterpret_cast<uintptr_t>(address);
  return at >= reinterpret_cast<uintptr_t>(__ehdr_start) &&
         at < reinterpret_cast<uintptr_t>(__etext);
}

bool is_in_main_program(const void* address) {
  dl_phdr_info program{};
  program.dlpi_addr = _r_debug.r_map->l_addr;
  program.dlpi_phdr = reinterpret_cast<const ElfW(Phdr)*>(getauxval(AT_PHDR));  // NOLINT
  program.dlpi_phnum = static_cast<ElfW(Half)>(getauxval(AT_PHNUM));
  return LoadedObject(program).contains(address);
}

}  // namespace gtime
