#pragma once

// The program and the libraries that are loaded, read from their headers in memory.

#include <link.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "objects/fork_delay.hpp"

namespace gtime {

struct AddressRange {
  uintptr_t begin = 0;
  uintptr_t end = 0;

  bool contains(uintptr_t address) const { return address - begin < end - begin; }
  bool contains(const void* address) const {
    return contains(reinterpret_cast<uintptr_t>(address));
  }
};

// A word that the dynamic loader fills with the address of a symbol, which may be the library's
// own.
struct Import {
  void** slot;
  const char* name;
  bool is_weak;
  bool is_variable;
  bool is_defined_here;
};

// Since the process began.
struct LoadCounts {
  uint64_t loads = 0;
  uint64_t unloads = 0;
  bool operator==(const LoadCounts&) const = default;
};

// Valid while that object is loaded.
class LoadedObject {
 public:
  explicit LoadedObject(const dl_phdr_info& info);

  // From the first to the last byte of the segments of this type that have these flags.
  AddressRange segments(uint32_t type = PT_LOAD, uint32_t flags = 0) const;
  std::string_view soname() const;
  std::string_view name() const { return name_; }  // as it was opened; the program has none
  uintptr_t bias() const { return bias_; }         // what loading added to the file's addresses
  LoadCounts counts() const { return counts_; }    // when it was visited
  std::string build_id() const;

  // The address of a symbol that it defines, or 0. Unlike dlsym, this waits for no constructor
  // and leaves dlerror alone.
  uintptr_t find_export(std::string_view symbol) const;

  template <class Visit>
  void for_each_needed(const Visit& visit) const {
    for (const auto* each = dynamic_; each != nullptr && each->d_tag != DT_NULL; ++each) {
      if (each->d_tag == DT_NEEDED) visit(table<char>(DT_STRTAB) + each->d_un.d_val);
    }
  }

  template <class Visit>
  void for_each_import(const Visit& visit) const {
    const auto* symbols = table<ElfW(Sym)>(DT_SYMTAB);
    const auto* names = table<char>(DT_STRTAB);
    for (const auto relocations : {data_relocations(), call_relocations()}) {
      for (const ElfW(Rela) & relocation : relocations) {
        if (!fills_in_an_address(relocation)) continue;
        const ElfW(Sym)& symbol = symbols[ELF64_R_SYM(relocation.r_info)];
        visit(Import{at<void*>(relocation.r_offset), names + symbol.st_name,
                     ELF64_ST_BIND(symbol.st_info) == STB_WEAK,
                     ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT, symbol.st_shndx != SHN_UNDEF});
      }
    }
  }

 private:
  using Relocations = std::span<const ElfW(Rela)>;

  template <class T>
  T* at(uintptr_t offset) const {
    return reinterpret_cast<T*>(bias_ + offset);
  }
  // glibc turns these entries into addresses, unless the dynamic section is read-only.
  template <class T>
  const T* table(int tag) const {
    const uintptr_t value = entry(tag);
    return at<const T>(value >= bias_ ? value - bias_ : value);
  }
  uintptr_t entry(int tag) const;  // 0 if there is none
  Relocations data_relocations() const;
  Relocations call_relocations() const;
  static bool fills_in_an_address(const ElfW(Rela) & relocation);

  uintptr_t bias_;
  const char* name_;
  std::span<const ElfW(Phdr)> headers_;
  LoadCounts counts_;
  const ElfW(Dyn) * dynamic_ = nullptr;
};

// In the order of loading, until `is_wanted` says yes. That runs under a lock of the dynamic
// loader, and so must neither throw nor call it, other than for a further search.
template <class IsWanted>
void search_objects(IsWanted is_wanted) {
  const auto call = [](dl_phdr_info* info, size_t /*size*/, void* function) {
    return (*static_cast<IsWanted*>(function))(LoadedObject(*info)) ? 1 : 0;
  };
  const ForkDelay delay;
  dl_iterate_phdr(call, &is_wanted);
}

template <class Visit>
void for_each_object(Visit visit) {
  search_objects([&](const LoadedObject& object) {
    visit(object);
    return false;
  });
}

LoadCounts load_counts();
std::optional<LoadedObject> shim_object();

// In the library that contains `address` and in those that it needs. Null for the main program.
// Not through dlopen, which would run the constructors of a library that is still waiting its turn.
void* find_symbol_from(const void* address, const char* name);

// Runs `work`, under the same lock as a visit, and says whether it did.
template <class Work>
bool if_no_library_changed(const LoadCounts& since, const Work& work) {
  bool done = false;
  for_each_object([&](const LoadedObject& object) {
    if (done || object.counts() != since) return;
    work();
    done = true;
  });
  return done;
}

}  // namespace gtime
