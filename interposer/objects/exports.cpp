#include "objects/linked_object.hpp"

namespace gtime {
namespace {

// These two offer `is_wanted` the symbols that may have the name, and give the one that it takes.
template <class IsWanted>
uint32_t search_gnu_hash(const uint32_t* table, std::string_view name, const IsWanted& is_wanted) {
  const uint32_t bucket_count = table[0];
  const uint32_t first_hashed = table[1];
  const size_t filter_words = table[2];
  if (bucket_count == 0) return STN_UNDEF;
  const uint32_t* buckets = table + 4 + 2 * filter_words;
  const uint32_t* hashes = buckets + bucket_count;

  uint32_t hash = 5381;
  for (const char letter : name) hash = hash * 33 + static_cast<uint8_t>(letter);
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

}  // namespace

uintptr_t LinkedObject::find_export(std::string_view symbol) const {
  if (entry(DT_SYMTAB) == 0 || entry(DT_STRTAB) == 0) return 0;
  const auto* symbols = table<ElfW(Sym)>(DT_SYMTAB);
  const auto* names = table<char>(DT_STRTAB);
  const auto is_wanted = [&](uint32_t index) {
    return symbols[index].st_shndx != SHN_UNDEF &&
           ELF64_ST_VISIBILITY(symbols[index].st_other) != STV_HIDDEN &&
           names + symbols[index].st_name == symbol;
  };
  uint32_t found = STN_UNDEF;
  if (entry(DT_GNU_HASH) != 0) {
    found = search_gnu_hash(table<uint32_t>(DT_GNU_HASH), symbol, is_wanted);
  } else if (entry(DT_HASH) != 0) {
    found = search_sysv_hash(table<uint32_t>(DT_HASH), is_wanted);
  }
  return found == STN_UNDEF ? 0 : bias_ + symbols[found].st_value;
}

}  // namespace gtime
