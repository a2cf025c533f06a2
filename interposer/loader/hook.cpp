#include "loader/hook.hpp"

#include <span>

#include "loader/link_chain.hpp"
#include "loader/real_symbols.hpp"
#include "objects/hook_limit.hpp"

namespace gtime {
namespace {

bool starts_with(const char* text, const char* prefix) {
  while (*prefix != '\0' && *prefix == *text++) ++prefix;
  return *prefix == '\0';
}

}  // namespace

Hook* find_hook(const char* name) {
  for (const HookList* const* list = kHookLists; *list != nullptr; ++list) {
    for (size_t i = 0; i < (*list)->size; ++i) {
      if (is_same_text((*list)->hooks[i].name, name)) return &(*list)->hooks[i];
    }
  }
  return nullptr;
}

Hook* find_hook_of_export(const Hook& sibling, const void* function) {
  const auto library = object_containing(function);
  if (!library) return nullptr;
  const HookList& list = list_of(sibling);
  for (Hook& hook : std::span(list.hooks, list.size)) {
    if (library->find_export(hook.name) == reinterpret_cast<uintptr_t>(function)) return &hook;
  }
  return nullptr;
}

HookList& list_of(const Hook& hook) {
  HookList* const* list = kHookLists;
  while (&hook < (*list)->hooks || &hook >= (*list)->hooks + (*list)->size) ++list;
  return **list;
}

bool has_loaded_a_driver() {
  for (const HookList* const* list = kHookLists; *list != nullptr; ++list) {
    if ((*list)->launches && LoadedCopies((*list)->library).size() > 0) return true;
  }
  return false;
}

void note_unhooked_lookup(const char* name) {
  for (const HookList* const* list = kHookLists; *list != nullptr; ++list) {
    const char* prefix = (*list)->watched_prefix;
    if (prefix != nullptr && starts_with(name, prefix)) (*list)->on_watched_lookup(name);
  }
}

void link_exports(HookList& list, size_t slot) {
  const link_map* copy = list.routes.copy_in(slot);
  if (copy == nullptr) return;
  const LoadedCopies copies(list.library);
  with_stable_chain([&] {
    for (Hook& hook : std::span(list.hooks, list.size)) {
      if (hook.linked[slot].function != nullptr || copies.has_other_definition(hook.name)) continue;
      if (void* own = find_in_library(copy, hook.name)) hook.linked[slot].function = own;
    }
  });
}

void* wrap(Hook& hook, void* real) {
  if (real == nullptr || is_in_shim(real)) return real;
  for (size_t i = 0; i < Hook::kWrappers; ++i) {
    void* held = nullptr;
    if (hook.wrapped[i].function.compare_exchange_strong(held, real) || held == real) {
      return hook.wrapper(i);
    }
  }
  function_at_hook_limit = hook.name;
  return real;
}

}  // namespace gtime
