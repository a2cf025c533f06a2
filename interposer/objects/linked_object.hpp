#pragma once

// What a loaded program or library imports, exports and needs, read from its dynamic section.

#include <link.h>

#include <cstdint>
#include <span>
#include <string_view>

namespace gtime {

// Not strcmp, which a sanitizer that is still starting would intercept.
inline bool is_same_text(const char* a, const char* b) {
  for (; *a == *b; ++a, ++b) {
    if (*a == '\0') return true;
  }
  return false;
}

// A word that the dynamic loader fills with the address of a symbol, which may be the library's
// own.
struct Import {
  void** slot;
  const char* name;
  bool is_weak;
  bool is_variable;
  bool is_defined_here;
  bool is_in_plt;  // any other slot may be a variable that the library changes
};

// Valid while that object is loaded.
class LinkedObject {
 public:
  LinkedObject(uintptr_t bias, const char* name, const ElfW(Dyn) * dynamic)
      : bias_(bias), name_(name), dynamic_(dynamic) {}

  const char* soname() const;
  std::string_view name() const { return name_; }   // as it was opened; the program has none
  uintptr_t bias() const { return bias_; }          // what loading added to the file's addresses
  const void* address() const { return dynamic_; }  // one within it
  uintptr_t entry(int tag) const;                   // 0 if there is none

  // The address of a symbol that it defines, in its default version, or 0. Unlike dlsym, these
  // wait for no constructor and leave dlerror alone.
  uintptr_t find_export(const char* symbol) const;
  uintptr_t find_exported_function(const char* symbol) const;
  bool exports_by_default(const char* symbol, const char* version) const;

  // Its dynamic symbols, with the text that their st_name points into.
  struct Symbols {
    std::span<const ElfW(Sym)> entries;
    const char* names;
  };
  Symbols symbols() const;
  const char* name_of_symbol(uint32_t index) const {
    return table<char>(DT_STRTAB) + table<ElfW(Sym)>(DT_SYMTAB)[index].st_name;
  }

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
                     ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT, symbol.st_shndx != SHN_UNDEF,
                     is_in_plt(relocation)});
      }
    }
  }

 protected:
  template <class T>
  T* at(uintptr_t offset) const {
    return reinterpret_cast<T*>(bias_ + offset);
  }

 private:
  using Relocations = std::span<const ElfW(Rela)>;

  // glibc turns these entries into addresses, unless the dynamic section is read-only.
  template <class T>
  const T* table_at(uintptr_t value) const {
    return at<const T>(value >= bias_ ? value - bias_ : value);
  }
  template <class T>
  const T* table(int tag) const {
    return table_at<T>(entry(tag));
  }
  const ElfW(Sym) * find_definition(const char* symbol) const;
  uintptr_t address_of(const ElfW(Sym) & symbol) const;
  Relocations data_relocations() const;
  Relocations call_relocations() const;
  static bool fills_in_an_address(const ElfW(Rela) & relocation);
  static bool is_in_plt(const ElfW(Rela) & relocation);

  uintptr_t bias_;
  const char* name_;
  const ElfW(Dyn) * dynamic_;
};

}  // namespace gtime
