#include "loader/routes.hpp"

#include <dlfcn.h>

#include "loader/link_chain.hpp"
#include "loader/real_symbols.hpp"

namespace gtime {
namespace {

struct Caller {
  AddressRange range;
  const void* bound_to = nullptr;  // an address within the copy that it already uses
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
  });
  return caller;
}

// As the dynamic loader chose, or else would choose now. After a tail call the caller is unknown.
const void* choose_copy(const VendorLibrary& library, const void* caller, const void* bound_to,
                        const LoadedCopies& copies) {
  if (bound_to != nullptr) return bound_to;
  if (const void* global = copies.if_within(find_next_symbol(library.unhooked_function)))
    return global;
  const void* own = copies.if_within(find_symbol_from(caller, library.unhooked_function));
  return own != nullptr ? own : copies.first();
}

bool is_another_tools(const void* function, const LoadedCopies& copies) {
  return function != nullptr && copies.if_within(function) == nullptr;
}

}  // namespace

LoadedCopies::LoadedCopies(const VendorLibrary& library) {
  search_links([&](const LinkedObject& object) {
    const std::string_view soname = object.soname();
    if (soname.starts_with(library.soname_start) ||
        soname.starts_with(library.other_soname_start)) {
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

void* pin_first_copy(const VendorLibrary& library) {
  return pin_library_containing(LoadedCopies(library).first());
}

void* find_in_callers_copy(const VendorLibrary& library, const char* name, const void* caller) {
  const LoadedCopies copies(library);
  void* next = find_next_symbol(name);
  if (is_another_tools(next, copies)) return next;
  const void* bound_to = examine_caller(caller, copies).bound_to;
  void* own = find_symbol_from(choose_copy(library, caller, bound_to, copies), name);
  return own != nullptr ? own : next;
}

Routes::Found Routes::find(const VendorLibrary& library, const char* name, const void* caller) {
  const LoadedCopies copies(library);
  const auto [range, bound_to] = examine_caller(caller, copies);
  void* next = find_next_symbol(name);
  if (bound_to == nullptr && next == nullptr) {
    // Another implementation, which the caller brought along.
    void* other = find_symbol_from(caller, name);
    if (is_another_tools(other, copies)) return {other};
  }
  void* copy = pin_library_containing(choose_copy(library, caller, bound_to, copies));

  void* own =
      copy != nullptr && !is_another_tools(next, copies) ? find_symbol(copy, name) : nullptr;
  const Found found{own != nullptr ? own : next, slot_of(copy)};
  if (!found.slot || found.function == nullptr) {
    if (copy != nullptr && !found.slot) dlclose(copy);
    return {found.function};
  }
  if (own == nullptr) pin_library_containing(next);
  if (const auto known = find_cached(caller); known != found.slot) {
    if (known) forget_callers();
    remember(range.begin, range.end, *found.slot);
  }
  return found;
}

std::optional<size_t> Routes::slot_of(void* copy) {
  if (copy == nullptr) return 0;
  for (size_t slot = 1; slot < kSlots; ++slot) {
    void* held = copies_[slot];
    if (held == nullptr && !closing_library && copies_[slot].compare_exchange_strong(held, copy)) {
      return slot;
    }
    if (held == copy) return slot;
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
