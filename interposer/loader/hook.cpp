#include "loader/hook.hpp"

#include <span>

#include "loader/real_symbols.hpp"

namespace gtime {
namespace {

// Not strcmp, which a sanitizer that is still starting would intercept.
bool same_text(const char* a, const char* b) {
  for (; *a == *b; ++a, ++b) {
    if (*a == '\0') return true;
  }
  return false;
}

bool starts_with(const char* text, const char* prefix) {
  while (*prefix != '\0' && *prefix == *text++) ++prefix;
  return *prefix == '\0';
}

}  // namespace

Hook* find_hook(const char* name) {
  for (const HookList* const* list = kHookLists; *list != nullptr; ++list) {
    for (size_t i = 0; i < (*list)->size; ++i) {
      if (same_text((*list)->hooks[i].name, name)) return &(*list)->hooks[i];
    }
  }
  return nullptr;
}

HookList& list_of(const Hook& hook) {
  HookList* const* list = kHookLists;
  while (&hook < (*list)->hooks || &hook >= (*list)->hooks + (*list)->size) ++list;
  return **list;
}

void note_unhooked_lookup(const char* name) {
  for (const HookList* const* list = kHookLists; *list != nullptr; ++list) {
    const char* prefix = (*list)->watched_prefix;
    if (prefix != nullptr && starts_with(name, prefix)) (*list)->on_watched_lookup(name);
  }
}

void link_exports(HookList& list, size_t slot) {
  void* copy = list.routes.copy_in(slot);
  if (copy == nullptr) return;
  for (Hook& hook : std::span(list.hooks, list.size)) {
    if (hook.linked[slot].function != nullptr) continue;
    void* own = find_symbol(copy, hook.name);
    void* next = own != nullptr ? find_next_symbol(hook.name) : nullptr;
    // Another tool's function must be pinned first, which could run its constructors early.
    if (own != nullptr && (next == nullptr || next == own)) hook.linked[slot].function = own;
  }
}

void* wrap(Hook& hook, void* real) {
  if (real == nullptr || is_in_shim(real)) return real;
  for (size_t i = 0; i < Hook::kWrappers; ++i) {
    void* held = nullptr;
    if (hook.wrapped[i].function.compare_exchange_strong(held, real) || held == real) {
      return hook.wrapper(i);
    }
  }
  return real;
}

}  // namespace gtime
