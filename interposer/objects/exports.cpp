#include <sys/auxv.h>

#include <algorithm>

#include "objects/linked_object.hpp"

namespace gtime {
namespace {

// These two offer `is_wanted` the symbols that may have the name, and give the one that it takes.
template <class IsWanted>
uint32_t search_gnu_hash(const uint32_t* table, const char* name, const IsWanted& is_wanted) {
  const uint32_t bucket_count = table[0];
  const uint32_t first_hashed = table[1];
  const size_t filter_words = table[2];
  if (bucket_count == 0) return STN_UNDEF;
  const uint32_t* buckets = table + 4 + 2 * filter_words;
  const uint32_t* hashes = buckets + bucket_count;

  uint32_t hash = 5381;
  for (; *name != '\0'; ++name) hash = hash * 33 + static_cast<uint8_t>(*name);
  for (uint32_t index = buckets[hash % bucket_count]; index != STN_UNDEF; ++index) {
    const uint32_t other = hashes[index - first_hashed];
    if ((other | 1) == (hash | 1) && is_wanted(index)) return index;
    if ((other & 1) != 0) break;
  }
  return STN_UNDEF;
}

// The older kind of table is too rare to be worth more than its count of symbols.
template <class IsWanted>
uint32_t search_sysv_hash(const uint32_t* table, const IsWanted& is_wanted) {
  for (uint32_t index = 1; index < table[1]; ++index) {
    if (is_wanted(index)) return index;
  }
  return STN_UNDEF;
}

// The table has no count, but the chain of its last bucket ends at the last symbol.
uint32_t count_by_gnu_hash(const uint32_t* table) {
  const uint32_t first_hashed = table[1];
  const std::span buckets(table + 4 + 2 * size_t{table[2]}, table[0]);
  uint32_t last = buckets.empty() ? STN_UNDEF : std::ranges::max(buckets);
  if (last == STN_UNDEF) return first_hashed;
  while ((buckets.data()[buckets.size() + last - first_hashed] & 1) == 0) ++last;
  return last + 1;
}

}  // namespace

LinkedObject::Symbols LinkedObject::symbols() const {
  const uint32_t count = entry(DT_GNU_HASH) != 0 ? count_by_gnu_hash(table<uint32_t>(DT_GNU_HASH))
                         : entry(DT_HASH) != 0   ? table<uint32_t>(DT_HASH)[1]
                                                 : 0;
  return {{table<ElfW(Sym)>(DT_SYMTAB), count}, table<char>(DT_STRTAB)};
}

const ElfW(Sym) * LinkedObject::find_definition(const char* symbol) const {
  const ElfW(Sym)* symbols = nullptr;
  const char* names = nullptr;
  const ElfW(Versym)* versions = nullptr;
  const uint32_t* gnu_hash = nullptr;
  const uint32_t* sysv_hash = nullptr;
  // In one pass, since every library is asked for hundreds of names.
  for (const auto* each = dynamic_; each != nullptr && each->d_tag != DT_NULL; ++each) {
    const uintptr_t value = each->d_un.d_val;
    if (each->d_tag == DT_SYMTAB) symbols = table_at<ElfW(Sym)>(value);
    if (each->d_tag == DT_STRTAB) names = table_at<char>(value);
    if (each->d_tag == DT_VERSYM) versions = table_at<ElfW(Versym)>(value);
    if (each->d_tag == DT_GNU_HASH) gnu_hash = table_at<uint32_t>(value);
    if (each->d_tag == DT_HASH) sysv_hash = table_at<uint32_t>(value);
  }
  if (symbols == nullptr || names == nullptr) return nullptr;
  const auto is_wanted = [&](uint32_t index) {
    constexpr ElfW(Versym) kNotTheDefault = 0x8000;
    return symbols[index].st_shndx != SHN_UNDEF &&
           ELF64_ST_VISIBILITY(symbols[index].st_other) != STV_HIDDEN &&
           (versions == nullptr || (versions[index] & kNotTheDefault) == 0) &&
           is_same_text(names + symbols[index].st_name, symbol);
  };
  uint32_t found = STN_UNDEF;
  if (gnu_hash != nullptr) {
    found = search_gnu_hash(gnu_hash, symbol, is_wanted);
  } else if (sysv_hash != nullptr) {
    found = search_sysv_hash(sysv_hash, is_wanted);
  }
  return found == STN_UNDEF ? nullptr : symbols + found;
}

uintptr_t LinkedObject::address_of(const ElfW(Sym) & symbol) const {
  if (ELF64_ST_TYPE(symbol.st_info) != STT_GNU_IFUNC) return bias_ + symbol.st_value;
  return at<uintptr_t(uint64_t)>(symbol.st_value)(getauxval(AT_HWCAP));
}

uintptr_t LinkedObject::find_export(const char* symbol) const {
  const ElfW(Sym)* found = find_definition(symbol);
  return found != nullptr ? address_of(*found) : 0;
}

uintptr_t LinkedObject::find_exported_function(const char* symbol) const {
  const ElfW(Sym)* found = find_definition(symbol);
  return found != nullptr && ELF64_ST_TYPE(found->st_info) != STT_OBJECT ? address_of(*found) : 0;
}

bool LinkedObject::exports_by_default(const char* symbol, const char* version) const {
  const ElfW(Sym)* found = find_definition(symbol);
  if (found == nullptr || entry(DT_VERSYM) == 0 || entry(DT_VERDEF) == 0) return false;
  const auto index = table<ElfW(Versym)>(DT_VERSYM)[found - table<ElfW(Sym)>(DT_SYMTAB)];
  for (const char* next = table<char>(DT_VERDEF);;) {
    const auto* definition = reinterpret_cast<const ElfW(Verdef)*>(next);
    const auto* name = reinterpret_cast<const ElfW(Verdaux)*>(next + definition->vd_aux);
    if (definition->vd_ndx == index)
      return is_same_text(table<char>(DT_STRTAB) + name->vda_name, version);
    if (definition->vd_next == 0) return false;
    next += definition->vd_next;
  }
}

}  // namespace gtime
