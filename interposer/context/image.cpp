#include "context/image.hpp"

#include <algorithm>

namespace gtime {
namespace {

std::string in_hexadecimal(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  for (const char byte : bytes) {
    text += kDigits[(byte >> 4) & 15];
    text += kDigits[byte & 15];
  }
  return text;
}

std::string_view build_id_among(std::string_view notes, size_t alignment) {
  constexpr std::string_view kOwner(ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU));
  const auto padded = [&](size_t bytes) { return (bytes + alignment - 1) / alignment * alignment; };
  while (notes.size() >= sizeof(ElfW(Nhdr))) {
    ElfW(Nhdr) note;
    notes.copy(reinterpret_cast<char*>(&note), sizeof note);
    const size_t content = padded(sizeof note + note.n_namesz);
    if (content + note.n_descsz > notes.size()) break;
    if (note.n_type == NT_GNU_BUILD_ID && notes.substr(sizeof note, note.n_namesz) == kOwner) {
      return notes.substr(content, note.n_descsz);
    }
    notes.remove_prefix(std::min(padded(content + note.n_descsz), notes.size()));
  }
  return {};
}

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

Image::Image(const dl_phdr_info& info)
    : bias_(info.dlpi_addr), name_(info.dlpi_name), segments_(info.dlpi_phdr, info.dlpi_phnum) {
  for (const ElfW(Phdr) & segment : segments_) {
    if (segment.p_type != PT_LOAD) continue;
    begin_ = std::min(begin_, bias_ + segment.p_vaddr);
    end_ = std::max(end_, bias_ + segment.p_vaddr + segment.p_memsz);
  }
}

std::string Image::build_id() const {
  for (const ElfW(Phdr) & notes : segments_) {
    // Tools that edit a library can leave its notes outside what is mapped.
    const auto maps_notes = [&](const ElfW(Phdr) & segment) {
      return segment.p_type == PT_LOAD && (segment.p_flags & PF_R) != 0 &&
             notes.p_vaddr >= segment.p_vaddr &&
             notes.p_vaddr + notes.p_filesz <= segment.p_vaddr + segment.p_filesz;
    };
    if (notes.p_type != PT_NOTE || std::ranges::none_of(segments_, maps_notes)) continue;
    const std::string_view id =
        build_id_among({reinterpret_cast<const char*>(bias_ + notes.p_vaddr), notes.p_filesz},
                       notes.p_align == 8 ? 8 : 4);
    if (!id.empty()) return in_hexadecimal(id);
  }
  return {};
}

template <class T>
const T* Image::table(int64_t tag) const {
  for (const ElfW(Phdr) & segment : segments_) {
    if (segment.p_type != PT_DYNAMIC) continue;
    const auto* entry = reinterpret_cast<const ElfW(Dyn)*>(bias_ + segment.p_vaddr);
    for (; entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag != tag) continue;
      // glibc turns these entries into addresses, unless the dynamic section is read-only.
      const uintptr_t value = entry->d_un.d_ptr;
      return reinterpret_cast<const T*>(contains(value) ? value : bias_ + value);
    }
  }
  return nullptr;
}

uintptr_t Image::find_export(std::string_view symbol) const {
  const auto* symbols = table<ElfW(Sym)>(DT_SYMTAB);
  const auto* names = table<char>(DT_STRTAB);
  if (symbols == nullptr || names == nullptr) return 0;
  const auto is_wanted = [&](uint32_t index) {
    return symbols[index].st_shndx != SHN_UNDEF && names + symbols[index].st_name == symbol;
  };
  uint32_t found = STN_UNDEF;
  if (const auto* gnu = table<uint32_t>(DT_GNU_HASH)) {
    found = search_gnu_hash(gnu, symbol, is_wanted);
  } else if (const auto* sysv = table<uint32_t>(DT_HASH)) {
    found = search_sysv_hash(sysv, is_wanted);
  }
  return found == STN_UNDEF ? 0 : bias_ + symbols[found].st_value;
}

ImageCounts count_images() {
  ImageCounts counts;
  const auto read = [](dl_phdr_info* info, size_t /*size*/, void* into) {
    *static_cast<ImageCounts*>(into) = {info->dlpi_adds, info->dlpi_subs};
    return 1;
  };
  dl_iterate_phdr(read, &counts);
  return counts;
}

}  // namespace gtime
