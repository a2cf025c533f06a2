#include "loader/link_chain.hpp"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstring>
#include <utility>

#include "loader/real_symbols.hpp"
#include "objects/linked_python.hpp"

namespace gtime {
struct LockedCall {
  void (*work)(void*);
  void* argument;
  bool* holds_lock;
};
}  // namespace gtime

// Exported, so that two copies of the shim share the first one's, as they do gtime_locked_call.
[[gnu::visibility("default")]] constinit thread_local gtime::LockedCall* gtime_pending_locked_call =
    nullptr;

namespace gtime {
namespace {

constinit thread_local bool holds_loader_lock = false;
constinit thread_local bool holds_listing_lock = false;
constinit std::atomic<pthread_t> latest_constructing_thread{};

void run_pending_call() {
  const LockedCall* call = std::exchange(gtime_pending_locked_call, nullptr);
  if (call == nullptr) return;
  *call->holds_lock = true;
  call->work(call->argument);
  *call->holds_lock = false;
}

// A program that names _r_debug has a copy of it, which the loader does not keep up to date.
bool is_chain_consistent() {
  const link_map& program = *_r_debug.r_map;
  const auto* own = reinterpret_cast<const r_debug*>(object_of(program).entry(DT_DEBUG));
  return (own != nullptr ? *own : _r_debug).r_state == r_debug::RT_CONSISTENT;
}

// A child that was forked during another thread's dlclose can list a library that is gone.
bool is_mapped(const link_map& link) {
  if (_r_debug.r_state == r_debug::RT_CONSISTENT || is_chain_consistent()) return true;
  const int program_errno = errno;
  auto* address = reinterpret_cast<char*>(link.l_ld);
  char* page = address - reinterpret_cast<uintptr_t>(address) % getpagesize();
  // It does nothing else. systemd's usual seccomp filter kills for mincore, and glibc's msync is a
  // cancellation point.
  const bool is_gone = syscall(SYS_msync, page, 1, MS_ASYNC) != 0 && errno == ENOMEM;
  errno = program_errno;
  return !is_gone;
}

std::optional<LoadedObject> list_until(const void* address) {
  std::optional<LoadedObject> found;
  search_objects([&](const LoadedObject& object) {
    if (object.contains(address)) found = object;
    return found.has_value();
  });
  return found;
}

}  // namespace
}  // namespace gtime

// glibc has no call that takes the lock, but dlsym holds it while it runs an indirect function's
// resolver.
extern "C" __attribute__((visibility("hidden"))) decltype(&gtime::run_pending_call)
gtime_resolve_locked_call() {
  gtime::run_pending_call();
  return gtime::run_pending_call;
}
GTIME_EXPORT void gtime_locked_call() __attribute__((ifunc("gtime_resolve_locked_call")));

namespace gtime {

void run_with_loader_lock(void (*work)(void*), void* argument) {
  if (holds_loader_lock) return work(argument);
  LockedCall call{work, argument, &holds_loader_lock};
  LockedCall* outer = std::exchange(gtime_pending_locked_call, &call);
  find_symbol(RTLD_DEFAULT, "gtime_locked_call");
  gtime_pending_locked_call = outer;
}

void run_within_loader_lock(void (*work)()) {
  latest_constructing_thread = pthread_self();
  const bool nested = std::exchange(holds_loader_lock, true);
  work();
  holds_loader_lock = nested;
}

bool may_hold_loader_lock() {
  return holds_loader_lock || latest_constructing_thread == pthread_self();
}

void run_with_stable_chain(void (*work)(void*), void* argument) {
  if (holds_loader_lock || holds_listing_lock) return work(argument);
  if (holds_pythons_lock()) return run_with_loader_lock(work, argument);
  search_objects([&](const LoadedObject& /*first*/) {
    holds_listing_lock = true;
    work(argument);
    holds_listing_lock = false;
    return true;
  });
}

const link_map* next_link(const link_map* link) {
  link = link != nullptr ? link->l_next : _r_debug.r_map;
  while (link != nullptr && !is_mapped(*link)) link = link->l_next;
  return link;
}

bool is_in_chain(const void* handle) {
  const link_map* link = next_link(nullptr);
  while (link != nullptr && link != handle) link = next_link(link);
  return link != nullptr;
}

std::optional<LoadedObject> object_containing(const void* address) {
  if (!holds_loader_lock && !holds_listing_lock) {
    std::optional<LoadedObject> found;
    with_stable_chain([&] { found = object_containing(address); });
    return found;
  }
  if (!holds_loader_lock) return list_until(address);
  Dl_info symbol{};
  link_map* link = nullptr;
  if (dladdr1(address, &symbol, reinterpret_cast<void**>(&link), RTLD_DL_LINKMAP) == 0) return {};
  const auto* header = static_cast<const ElfW(Ehdr)*>(symbol.dli_fbase);
  if (std::memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 && header->e_phoff == sizeof *header) {
    dl_phdr_info info{};
    info.dlpi_addr = link->l_addr;
    info.dlpi_name = link->l_name;
    info.dlpi_phdr = reinterpret_cast<const ElfW(Phdr)*>(header + 1);
    info.dlpi_phnum = header->e_phnum;
    return LoadedObject(info);
  }
  // A tool that edits libraries has moved the program headers, and only glibc knows where to.
  return list_until(address);
}

const link_map* library_containing(const void* address) {
  const link_map* link = nullptr;
  with_stable_chain([&] {
    const auto object = object_containing(address);
    if (!object) return;
    do {
      link = next_link(link);
    } while (link != nullptr && link->l_ld != object->address());
  });
  return link;
}

// The first calls of these two come while the shim is being loaded, when the list stands still.
const link_map* shim_link() {
  static constinit std::atomic<const link_map*> cached;
  for (const link_map* link = _r_debug.r_map; cached == nullptr; link = link->l_next) {
    if (link->l_ld == _DYNAMIC) cached = link;
  }
  return cached;
}

bool is_preloaded() {
  static constinit std::atomic<const link_map*> first;
  for (const link_map* link = _r_debug.r_map; first == nullptr; link = link->l_next) {
    if (link == shim_link() || is_same_text(object_of(*link).soname(), "libc.so.6")) first = link;
  }
  return first == shim_link();
}

const link_map* first_behind_shim() {
  return is_preloaded() ? shim_link()->l_next : _r_debug.r_map;
}

LinkedObject shim_object() { return object_of(*shim_link()); }

}  // namespace gtime
