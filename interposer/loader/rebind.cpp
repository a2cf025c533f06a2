#include "loader/rebind.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <optional>
#include <utility>
#include <vector>

#include "loader/examined.hpp"
#include "loader/hook.hpp"
#include "loader/link_chain.hpp"
#include "loader/real_symbols.hpp"
#include "objects/namespaces.hpp"

namespace gtime {
namespace {

constinit std::atomic<bool> started = false;
// The program's constructors are the last to run at the start. Any later ones run within a dlopen.
constinit std::atomic<bool> is_past_start = false;
constinit std::atomic<void*> last_library = nullptr;
constinit std::atomic<size_t> extra_copies_seen = 0;  // of vendors' libraries
// Another tool's malloc may look something up.
constinit thread_local bool is_rebinding = false;

size_t count_extra_copies() {
  size_t spare = 0;
  for (HookList* const* list = kHookLists; *list != nullptr; ++list) {
    const size_t copies = LoadedCopies((*list)->library).size();
    if (copies > 1) spare += copies - 1;
  }
  return spare;
}

// No value if the export is right. `opened` is in the library whose dlopen loaded the import's.
std::optional<void*> target_of(const Import& import, Hook& hook, const void* opened) {
  const HookList& list = list_of(hook);
  const LoadedCopies copies(list.library);
  void* next = find_next_symbol(hook.name);
  void* unhooked = next != nullptr ? next : find_symbol_from(import.slot, hook.name);
  if (unhooked == nullptr) unhooked = find_symbol_from(opened, hook.name);
  if (unhooked == nullptr) return import.is_weak ? std::optional<void*>(nullptr) : std::nullopt;
  if (import.is_variable || (next == nullptr && copies.if_within(unhooked) == nullptr)) {
    return unhooked;
  }
  if (copies.size() < 2) return std::nullopt;
  void* function = find_in_callers_copy(list.library, hook.name, import.slot);
  return function != nullptr ? std::optional(wrap(hook, function)) : std::nullopt;
}

bool is_in_glibc(const void* function) {
  const auto object = object_containing(function);
  return object && (is_same_text(object->soname(), "libc.so.6") ||
                    is_same_text(object->soname(), "libdl.so.2"));
}

// For an import that does not reach the shim, or may not once it is bound. No value to leave it.
std::optional<void*> target_past_shim(const Import& import, void* value, bool is_unbound) {
  void* global = find_in_chain(is_preloaded() ? next_link(nullptr) : shim_link(), import.name);
  // Another tool comes first, and this may be its doing.
  if (!is_in_shim(global)) return std::nullopt;
  void* own = is_unbound ? find_symbol_from(import.slot, import.name) : value;
  if (own == nullptr && !is_preloaded()) own = find_next_symbol(import.name);
  Hook* hook = find_hook(import.name);
  if (hook == nullptr) {
    const bool is_stood_in_for =
        own == find_in_chain(first_behind_shim(), import.name) || is_in_glibc(own);
    return is_stood_in_for ? std::optional(global) : std::nullopt;
  }
  const LoadedCopies copies(list_of(*hook).library);
  if (copies.if_within(own) == nullptr) return std::nullopt;
  if (!is_unbound) return wrap(*hook, own);
  // Nothing tells whether it is deeply bound, and so which of several copies it would get.
  return copies.size() == 1 ? std::optional(global) : std::nullopt;
}

// Unless the library has changed it meanwhile.
void replace(const LoadedObject& object, void** slot, void* value, void* target) {
  // The dynamic loader made this read-only, but for a last part of a page.
  const AddressRange relro = object.segments(PT_GNU_RELRO);
  const auto page_bytes = static_cast<uintptr_t>(getpagesize());
  char* page = reinterpret_cast<char*>(slot) - reinterpret_cast<uintptr_t>(slot) % page_bytes;
  const bool is_read_only = relro.contains(slot) && relro.contains(page + page_bytes - 1);
  if (is_read_only && mprotect(page, page_bytes, PROT_READ | PROT_WRITE) != 0) return;
  __atomic_compare_exchange_n(slot, &value, target, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED);
  if (is_read_only) mprotect(page, page_bytes, PROT_READ);
}

// Until its first call, a lazily bound slot leads back into its own library.
bool is_unbound(const Import& import, const LoadedObject& object, const void* value) {
  return import.is_in_plt && object.segments().contains(value);
}

void rebind(const LinkedObject& library, const void* opened) {
  const LinkedObject shim = shim_object();
  std::optional<LoadedObject> object;
  library.for_each_import([&](const Import& import) {
    // A packed structure can hold one that no atomic write reaches.
    if (reinterpret_cast<uintptr_t>(import.slot) % alignof(void*) != 0) return;
    void* value = __atomic_load_n(import.slot, __ATOMIC_RELAXED);
    const bool reaches_shim = is_in_shim(value);
    Hook* hook = reaches_shim ? find_hook(import.name) : nullptr;
    // What was loaded with the program is not deeply bound.
    const bool may_pass_shim = !reaches_shim && started && !import.is_defined_here &&
                               !import.is_variable && value != nullptr &&
                               shim.find_export(import.name) != 0;
    if (hook == nullptr && !may_pass_shim) return;
    if (!object) object = object_containing(library.address());
    if (!object || !object->segments(PT_LOAD, PF_W).contains(import.slot)) return;
    const std::optional<void*> target =
        hook != nullptr ? target_of(import, *hook, opened)
                        : target_past_shim(import, value, is_unbound(import, *object, value));
    if (target) replace(*object, import.slot, value, *target);
  });
}

// Needs the loader's lock.
void rebind_unexamined() {
  const auto examine = [](const link_map& link, const link_map& first_new) {
    rebind(object_of(link), first_new.l_ld);
  };
  if (!examine_new_libraries(examine)) return;
  // A further copy of a vendor's library changes what the older libraries should reach too.
  if (const size_t spare = count_extra_copies(); spare > extra_copies_seen.exchange(spare)) {
    search_links([](const LinkedObject& library) {
      rebind(library, library.address());
      return false;
    });
  }
}

}  // namespace

void rebind_new_libraries() {
  if (std::exchange(is_rebinding, true)) return;
  const int program_errno = errno;
  with_loader_lock([] { rebind_unexamined(); });
  started = true;
  errno = program_errno;
  is_rebinding = false;
}

void rebind_loaded_libraries() {
  std::vector<const link_map*> libraries;
  with_loader_lock([&] {
    started = true;
    examine_new_libraries([](const link_map& /*library*/, const link_map& /*first_new*/) {});
    for (const link_map* link = next_link(nullptr); link != nullptr; link = next_link(link))
      libraries.push_back(link);
  });
  // One at a time, since other threads may be waiting for the lock.
  for (const link_map* link : libraries) {
    with_loader_lock([&] {
      if (link != shim_link() && is_in_chain(link)) rebind(object_of(*link), link->l_ld);
    });
  }
}

void rebind_before_constructors_of(const void* object) {
  if (!is_preloaded()) {
    is_past_start = true;
    // The shim's own, before it has been asked to begin.
    if (!started) return;
  }
  // That dlopen may be glibc's own, as in backtrace, which keeps the text of dlerror.
  is_past_start ? run_within_loader_lock(rebind_new_libraries) : rebind_new_libraries();
  if (is_in_main_program(object)) is_past_start = true;
}

void rebind_before_lookup_in(void* library) {
  if (!started || is_rebinding || last_library == library) return;
  with_loader_lock([&] {
    if (!is_in_chain(library)) has_used_another_namespace = true;
    rebind_new_libraries();
    last_library = library;
  });
}

void wrap_import(const link_map& library, const char* name, void* wrapper,
                 std::atomic<void*>& real) {
  const std::optional<LoadedObject> object = object_containing(library.l_ld);
  object_of(library).for_each_import([&](const Import& import) {
    if (!object || !is_same_text(import.name, name)) return;
    void* value = __atomic_load_n(import.slot, __ATOMIC_RELAXED);
    real = is_unbound(import, *object, value) ? find_in_library(&library, name) : value;
    if (real != nullptr) replace(*object, import.slot, value, wrapper);
  });
}

void forget_rebound_libraries() {
  with_loader_lock([] {
    forget_unloaded_libraries();
    last_library = nullptr;
  });
}

}  // namespace gtime

// The start-up code that compilers link into every program and library calls this, if it exists,
// just before that object's constructors. It is meant for gprof, whose own definition is in the
// program, and so comes first.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
GTIME_EXPORT void __gmon_start__() {
  gtime::rebind_before_constructors_of(__builtin_return_address(0));
}
