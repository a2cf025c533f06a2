#include "loader/rebind.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <optional>
#include <vector>

#include "loader/hook.hpp"
#include "loader/real_symbols.hpp"
#include "objects/loaded_object.hpp"
#include "objects/namespaces.hpp"

namespace gtime {
namespace {

struct Use {
  Import import;
  AddressRange sealed;  // what the dynamic loader made read-only, less a last part of a page
  Hook* hook;           // null for a function of glibc's
  bool is_unresolved;   // it is bound at its first call
  std::optional<void*> target;
};

constinit std::atomic<bool> started = false;
constinit std::atomic<void*> last_library = nullptr;
// Of the loads that were looked at, and of the copies of vendors' libraries among them.
constinit std::atomic<uint64_t> loads_seen = 0;
constinit std::atomic<size_t> spare_copies_seen = 0;

size_t count_spare_copies() {
  size_t spare = 0;
  for (HookList* const* list = kHookLists; *list != nullptr; ++list) {
    const size_t copies = Copies((*list)->library).size();
    if (copies > 1) spare += copies - 1;
  }
  return spare;
}

// The newest libraries are last.
std::vector<Use> uses_in_newest(uint64_t count) {
  std::vector<Use> uses;
  uint64_t left = 0;
  const std::optional<LoadedObject> shim = shim_object();
  for_each_object([&](const LoadedObject&) { ++left; });
  for_each_object([&](const LoadedObject& object) {
    if (left > count) {
      --left;
      return;
    }
    const AddressRange writable = object.segments(PT_LOAD, PF_W);
    object.for_each_import([&](const Import& import) {
      if (!writable.contains(import.slot)) return;
      const bool reaches_shim = is_in_shim(*import.slot);
      // What was loaded with the program is not deeply bound.
      if (!reaches_shim &&
          (!started || import.is_defined_here || import.is_variable || *import.slot == nullptr))
        return;
      if (!reaches_shim && (!shim || shim->find_export(import.name) == 0)) return;
      if (Hook* hook = find_hook(import.name); hook != nullptr || !reaches_shim) {
        uses.push_back({import, object.segments(PT_GNU_RELRO), hook,
                        object.segments().contains(*import.slot)});
      }
    });
  });
  return uses;
}

// No value if the export is right.
std::optional<void*> target_of(const Import& import, Hook& hook) {
  const HookList& list = list_of(hook);
  const Copies copies(list.library);
  void* next = find_next_symbol(hook.name);
  void* unhooked = next != nullptr ? next : find_symbol_from(import.slot, hook.name);
  if (unhooked == nullptr) return import.is_weak ? std::optional<void*>(nullptr) : std::nullopt;
  if (import.is_variable || (next == nullptr && copies.if_within(unhooked) == nullptr)) {
    return unhooked;
  }
  if (copies.size() < 2) return std::nullopt;
  void* function = find_in_callers_copy(list.library, hook.name, import.slot);
  return function != nullptr ? std::optional(wrap(hook, function)) : std::nullopt;
}

// For a use that does not reach the shim, or may not once it is resolved. No value to leave it.
std::optional<void*> target_past_deep_binding(const Use& use) {
  const Import& import = use.import;
  void* global = find_symbol(RTLD_DEFAULT, import.name);
  // Another tool comes first, and this may be its doing.
  if (!is_in_shim(global)) return std::nullopt;
  void* own = use.is_unresolved ? find_symbol_from(import.slot, import.name) : *import.slot;
  if (use.hook == nullptr) {
    const bool is_stood_in_for = is_glibc_dlsym(own) || own == find_next_symbol(import.name);
    return is_stood_in_for ? std::optional(global) : std::nullopt;
  }
  const Copies copies(list_of(*use.hook).library);
  if (copies.if_within(own) == nullptr) return std::nullopt;
  if (!use.is_unresolved) return wrap(*use.hook, own);
  // Nothing tells whether it is deeply bound, and so which of several copies it would get.
  return copies.size() == 1 ? std::optional(global) : std::nullopt;
}

void write(const Use& use) {
  const auto page_bytes = static_cast<uintptr_t>(getpagesize());
  char* slot = reinterpret_cast<char*>(use.import.slot);
  char* page = slot - reinterpret_cast<uintptr_t>(slot) % page_bytes;
  const bool is_sealed = use.sealed.contains(slot) && use.sealed.contains(page + page_bytes - 1);
  if (is_sealed && mprotect(page, page_bytes, PROT_READ | PROT_WRITE) != 0) return;
  __atomic_store_n(use.import.slot, *use.target, __ATOMIC_RELEASE);
  if (is_sealed) mprotect(page, page_bytes, PROT_READ);
}

// False if a library came or went meanwhile.
bool try_to_rebind() {
  const LoadCounts before = load_counts();
  if (before.loads == loads_seen) return true;
  // This waits for any dlopen that is still relocating one of those.
  is_in_main_program(nullptr);
  const size_t spare_copies = count_spare_copies();
  const uint64_t newest = spare_copies > spare_copies_seen ? UINT64_MAX : before.loads - loads_seen;
  std::vector<Use> uses = uses_in_newest(newest);
  for (Use& use : uses) {
    use.target = use.hook != nullptr && is_in_shim(*use.import.slot)
                     ? target_of(use.import, *use.hook)
                     : target_past_deep_binding(use);
  }
  return if_no_library_changed(before, [&] {
    for (const Use& use : uses) {
      if (use.target) write(use);
    }
    loads_seen = before.loads;
    spare_copies_seen = spare_copies;
  });
}

}  // namespace

void rebind_new_libraries() {
  const int program_errno = errno;
  constexpr int kAttempts = 8;
  try {
    for (int i = 0; i < kAttempts && !try_to_rebind(); ++i) {
    }
  } catch (const std::bad_alloc&) {
    // The next lookup tries again.
  }
  started = true;
  errno = program_errno;
}

void rebind_before_lookup_in(void* library) {
  if (started && !closing_library && last_library.exchange(library) != library) {
    note_namespace_of(library);
    rebind_new_libraries();
  }
}

void forget_last_lookup() { last_library = nullptr; }

}  // namespace gtime
