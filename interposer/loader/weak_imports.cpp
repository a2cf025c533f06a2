#include "loader/weak_imports.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <array>

#include "loader/hook.hpp"
#include "loader/objects.hpp"
#include "loader/real_symbols.hpp"

namespace gtime {
namespace {

struct Reference {
  Import import;
  AddressRange sealed;  // what the dynamic loader made read-only, less a last part of a page
};

void unbind(const Reference& reference) {
  const auto page_bytes = static_cast<uintptr_t>(getpagesize());
  char* slot = reinterpret_cast<char*>(reference.import.slot);
  char* page = slot - reinterpret_cast<uintptr_t>(slot) % page_bytes;
  const bool is_sealed =
      reference.sealed.contains(slot) && reference.sealed.contains(page + page_bytes - 1);
  if (is_sealed && mprotect(page, page_bytes, PROT_READ | PROT_WRITE) != 0) return;
  *reference.import.slot = nullptr;
  if (is_sealed) mprotect(page, page_bytes, PROT_READ);
}

}  // namespace

void unbind_weak_imports() {
  std::array<Reference, 256> references{};
  size_t count = 0;
  for_each_object([&](const LoadedObject& object) {
    const AddressRange writable = object.segments(PT_LOAD, PF_W);
    object.for_each_import([&](const Import& import) {
      if (import.is_weak && writable.contains(import.slot) && is_in_shim(*import.slot) &&
          find_hook(import.name) != nullptr && count < references.size()) {
        references[count++] = {import, object.segments(PT_GNU_RELRO)};
      }
    });
  });
  for (size_t i = 0; i < count; ++i) {
    if (find_next_symbol(references[i].import.name) == nullptr) unbind(references[i]);
  }
}

}  // namespace gtime
