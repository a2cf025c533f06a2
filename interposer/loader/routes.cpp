#include "loader/routes.hpp"

#include "loader/kept_libraries.hpp"
#include "loader/link_chain.hpp"
#include "loader/real_symbols.hpp"

namespace gtime {
namespace {

struct Caller {
  AddressRange range;
  const void* bound_to = nullptr;  // an address within the copy that it already uses
  bool is_lazy = false;            // it has imports that are yet to be bound
};

// The functions that the shim does not hook show what the dynamic loader chose for this library,
// which depends on who opened it and on what was loaded at the time.
Caller examine_caller(const void* address, const LoadedCopies& copies) {
  const auto object = object_containing(address);
  // Generated code is in no library.
  const auto at = reinterpret_cast<uintptr_t>(address);
  if (!object) return {{at, at + 1}};
  Caller caller{object->segments(), copies.if_within(address)};
  object->for_each_import([&](const Import& import) {
    if (caller.bound_to == nullptr) caller.bound_to = copies.if_within(*import.slot);
    caller.is_lazy |=
        import.is_in_plt && !import.is_defined_here && caller.range.contains(*import.slot);
  });
  return caller;
}

struct Definitions {
  void* first = nullptr;
  bool first_is_global = false;  // false if that is not known
  bool has_other = false;        // in a library that is no copy
};

// Of a function, in the libraries behind the shim.
Definitions find_definitions(const char* name, const LoadedCopies& copies) {
  Definitions found;
  with_stable_chain([&] {
    // The loader is among the libraries that came with the program, which are all global.
    bool is_before_loader = true;
    for (const link_map* link = first_behind_shim(); link != nullptr; link = next_link(link)) {
      if (link == shim_link()) continue;
      if (link->l_addr == _r_debug.r_ldbase) is_before_loader = false;
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      auto* function = reinterpret_cast<void*>(object_of(*link).find_exported_function(name));
      if (function == nullptr) continue;
      if (found.first == nullptr) found = {function, is_before_loader};
      found.has_other |= copies.if_within(function) == nullptr;
    }
  });
  return found;
}

// What dlsym(RTLD_NEXT) finds, or a copy's function where only copies have one. Only the loader
// knows which of the later libraries are global, so it is asked where that decides.
void* find_next_function(const char* name, const LoadedCopies& copies) {
  const Definitions found = find_definitions(name, copies);
  return found.first_is_global || !found.has_other ? found.first : find_next_symbol(name);
}

const void* find_global_copy(const VendorLibrary& library, const LoadedCopies& copies) {
  const Definitions found = find_definitions(library.unhooked_function, copies);
  return copies.if_within(found.first_is_global ? found.first
                                                : find_next_symbol(library.unhooked_function));
}

// As the dynamic loader chose, or else would choose now. After a tail call the caller is unknown.
const void* choose_copy(const VendorLibrary& library, const void* caller, const void* bound_to,
                        const LoadedCopies& copies) {
  if (bound_to != nullptr) return bound_to;
  if (copies.size() < 2) return copies.first();
  if (const void* global = find_global_copy(library, copies)) return global;
  const void* own = copies.if_within(find_symbol_from(caller, library.unhooked_function));
  return own != nullptr ? own : copies.first();
}

bool is_copy_of(const VendorLibrary& library, const LinkedObject& object) {
  if (library.soname_start.empty())
    return object.find_exported_function(library.unhooked_function) != 0;
  const std::string_view soname = object.soname();
  return soname.starts_with(library.soname_start) || soname.starts_with(library.other_soname_start);
}

bool is_another_tools(const void* function, const LoadedCopies& copies) {
  return function != nullptr && copies.if_within(function) == nullptr;
}

}  // namespace

LoadedCopies::LoadedCopies(const VendorLibrary& library) {
  search_links([&](const LinkedObject& object) {
    if (is_copy_of(library, object)) {
      if (const auto copy = object_containing(object.address()))
        ranges_[count_++] = copy->segments();
    }
    return count_ == ranges_.size();
  });
}

const void* LoadedCopies::if_within(const void* address) const {
  for (size_t i = 0; i < count_; ++i) {
    if (ranges_[i].contains(address)) return address;
  }
  return nullptr;
}

bool LoadedCopies::has_other_definition(const char* name) const {
  return find_definitions(name, *this).has_other;
}

const link_map* copy_used_by(const VendorLibrary& library, const void* address) {
  const LoadedCopies copies(library);
  if (copies.size() == 0) return nullptr;
  const void* used = examine_caller(address, copies).bound_to;
  if (used == nullptr)
    used = copies.if_within(find_symbol_from(address, library.unhooked_function));
  return library_containing(used);
}

void* find_in_callers_copy(const VendorLibrary& library, const char* name, const void* caller) {
  const LoadedCopies copies(library);
  void* next = find_next_symbol(name);
  if (is_another_tools(next, copies)) return next;
  const auto [range, bound_to, is_lazy] = examine_caller(caller, copies);
  if (bound_to == nullptr && is_lazy) return nullptr;
  void* own = find_symbol_from(choose_copy(library, caller, bound_to, copies), name);
  return own != nullptr ? own : next;
}

Routes::Found Routes::find(const VendorLibrary& library, const char* name, const void* caller) {
  const LoadedCopies copies(library);
  const auto [range, bound_to, is_lazy] = examine_caller(caller, copies);
  void* next = find_next_function(name, copies);
  if (bound_to == nullptr && next == nullptr) {
    // Another implementation, which the caller brought along.
    void* other = find_symbol_from(caller, name);
    if (is_another_tools(other, copies)) return {other};
  }
  const link_map* copy = library_containing(choose_copy(library, caller, bound_to, copies));

  void* own = is_another_tools(next, copies) ? nullptr : find_in_library(copy, name);
  const Found found{own != nullptr ? own : next, slot_of(copy)};
  if (!found.slot || found.function == nullptr) return {found.function};
  if (own == nullptr) keep_loaded(library_containing(next));
  if (const auto known = find_cached(caller); known != found.slot) {
    if (known) forget_callers();
    remember(range.begin, range.end, *found.slot);
  }
  return found;
}

std::optional<size_t> Routes::slot_of(const link_map* copy) {
  if (copy == nullptr) return 0;
  if (!keep_loaded(copy)) return std::nullopt;
  for (size_t slot = 1; slot < kSlots; ++slot) {
    const link_map* held = nullptr;
    if (copies_[slot].compare_exchange_strong(held, copy) || held == copy) return slot;
  }
  return std::nullopt;
}

void Routes::remember(uintptr_t begin, uintptr_t end, size_t slot) {
  const uint64_t first_page = begin >> kPageBits;
  const uint64_t pages = ((end - 1) >> kPageBits) - first_page + 1;
  const uint64_t route = first_page << kFirstPageShift | (pages % kMaxPages) << kSlotBits | slot;
  for (auto& each : callers_) {
    uint64_t held = each;
    if (held <= kForgotten && each.compare_exchange_strong(held, route)) return;
  }
  // Those that still call will be found again.
  forget_callers();
}

void Routes::forget_callers() {
  for (auto& each : callers_) each = 0;
}

void Routes::forget_unloaded_callers() {
  for (auto& each : callers_) {
    uint64_t route = each;
    const auto is_caller = [&](const LinkedObject& one) { return covers(route, one.address()); };
    if (route > kForgotten && !search_links(is_caller))
      each.compare_exchange_strong(route, kForgotten);
  }
}

}  // namespace gtime
