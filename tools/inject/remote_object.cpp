#include "inject/remote_object.hpp"

#include <dwarf.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "names/text.hpp"

namespace gtime::inject {
namespace {

// Older releases have libpthread and libdl apart, and the version in each file's name.
bool is_glibc_file(std::string_view path) {
  constexpr std::array kStarts = {"libc.so.6", "libc-2.", "libpthread", "libdl.so", "libdl-2."};
  return std::ranges::any_of(
      kStarts, [&](const char* start) { return file_name_of(path).starts_with(start); });
}

}  // namespace

RemoteObject::RemoteObject(const RemoteProcess& process, const Mapping& first)
    : process_(process), path_(first.path) {
  if (!process.try_read(first.begin, &header_, sizeof header_) ||
      std::memcmp(header_.e_ident, ELFMAG, SELFMAG) != 0 || header_.e_ident[EI_CLASS] != ELFCLASS64)
    return;
  // A tool that edits libraries may have moved the program headers into a later segment.
  for (const Mapping& mapping : process.map()) {
    const uintptr_t address = mapping.begin + header_.e_phoff - mapping.file_offset;
    if (mapping.begin < first.begin || mapping.path != path_ || !mapping.contains(address))
      continue;
    segments_.resize(header_.e_phnum);
    if (!process.try_read(address, segments_.data(), segments_.size() * sizeof(Elf64_Phdr)))
      segments_.clear();
    break;
  }
  if (const Elf64_Phdr* load = segment_of_type(PT_LOAD))
    bias_ = first.begin - (load->p_vaddr - load->p_offset);
  if (const Elf64_Phdr* dynamic = segment_of_type(PT_DYNAMIC)) {
    constexpr size_t kMaxEntries = 4096;
    dynamic_.resize(std::min(dynamic->p_memsz / sizeof(Elf64_Dyn), kMaxEntries));
    process.try_read(bias_ + dynamic->p_vaddr, dynamic_.data(),
                     dynamic_.size() * sizeof(Elf64_Dyn));
  }
}

RemoteObject::~RemoteObject() {
  dwarf_cfi_end(tables_);
  elf_end(elf_);
}

bool RemoteObject::is_glibc() const { return is_glibc_file(path_); }

bool RemoteObject::is_loader() const { return file_name_of(path_).starts_with("ld-"); }

const Elf64_Phdr* RemoteObject::segment_of_type(uint32_t type) const {
  const auto found = std::ranges::find(segments_, type, &Elf64_Phdr::p_type);
  return found != segments_.end() ? &*found : nullptr;
}

// glibc turns these entries into addresses, unless the dynamic section is read-only.
uintptr_t RemoteObject::dynamic_entry(int64_t tag) const {
  const auto found = std::ranges::find(dynamic_, tag, &Elf64_Dyn::d_tag);
  if (found == dynamic_.end()) return 0;
  return found->d_un.d_ptr >= bias_ ? found->d_un.d_ptr : bias_ + found->d_un.d_ptr;
}

std::optional<RemoteObject::Symbol> RemoteObject::find_export(std::string_view name) const {
  const auto word = [&](uintptr_t table, uint64_t index) {
    return process_.read<uint32_t>(table + sizeof(uint32_t) * index).value_or(0);
  };
  const auto symbol_if_named = [&](uint32_t index) -> std::optional<Symbol> {
    const auto symbol =
        process_.read<Elf64_Sym>(dynamic_entry(DT_SYMTAB) + sizeof(Elf64_Sym) * index);
    if (!symbol || symbol->st_shndx == SHN_UNDEF ||
        process_.read_text(dynamic_entry(DT_STRTAB) + symbol->st_name) != name)
      return std::nullopt;
    return Symbol{bias_ + symbol->st_value, symbol->st_size};
  };
  const std::string text(name);
  const uintptr_t gnu_table = dynamic_entry(DT_GNU_HASH);
  const uintptr_t table = gnu_table != 0 ? gnu_table : dynamic_entry(DT_HASH);
  const uint64_t buckets = table != 0 ? word(table, 0) : 0;
  if (buckets == 0) return std::nullopt;
  const uint64_t first_bucket = gnu_table != 0 ? 4 + 2 * uint64_t{word(table, 2)} : 2;
  const uint64_t chains = first_bucket + buckets - (gnu_table != 0 ? word(table, 1) : 0);
  const uint64_t hash = gnu_table != 0 ? elf_gnu_hash(text.c_str()) : elf_hash(text.c_str());
  constexpr int kLongestChain = 4096;
  uint32_t index = word(table, first_bucket + hash % buckets);
  for (int step = 0; index != STN_UNDEF && step < kLongestChain; ++step) {
    if (const auto symbol = symbol_if_named(index)) return symbol;
    const uint32_t link = word(table, chains + index);
    index = gnu_table == 0 ? link : (link & 1) != 0 ? STN_UNDEF : index + 1;
  }
  return std::nullopt;
}

std::optional<uintptr_t> RemoteObject::find_padding(uint32_t flags, size_t bytes) const {
  const auto page_bytes = static_cast<uintptr_t>(getpagesize());
  for (const Elf64_Phdr& segment : segments_) {
    if (segment.p_type != PT_LOAD || segment.p_flags != flags) continue;
    const uintptr_t end = bias_ + segment.p_vaddr + segment.p_memsz;
    const uintptr_t page_end = (end + page_bytes - 1) / page_bytes * page_bytes;
    const uintptr_t begin = (page_end - bytes) / sizeof(uintptr_t) * sizeof(uintptr_t);
    const Mapping* mapping = process_.mapping_at(begin);
    // All of a writable segment may have been made read-only after relocation.
    if (begin >= end && mapping != nullptr && !mapping->is_shared &&
        ((flags & PF_W) != 0 ? mapping->is_writable : mapping->is_executable))
      return begin;
  }
  return std::nullopt;
}

// libdw takes a file, so this makes one that is empty but for the headers and the tables.
void RemoteObject::read_unwind_tables() {
  const Elf64_Phdr* index = segment_of_type(PT_GNU_EH_FRAME);
  if (index == nullptr) return;
  struct IndexHeader {
    std::array<uint8_t, 4> version_and_encodings;
    int32_t to_frames;
  };
  const auto start = process_.read<IndexHeader>(bias_ + index->p_vaddr);
  const auto load = std::ranges::find_if(segments_, [&](const Elf64_Phdr& segment) {
    return segment.p_type == PT_LOAD && index->p_vaddr - segment.p_vaddr < segment.p_filesz;
  });
  if (!start || start->version_and_encodings[1] != (DW_EH_PE_pcrel | DW_EH_PE_sdata4) ||
      load == segments_.end())
    return;
  // The frames have no size, and a library's kernels may follow them.
  constexpr uint64_t kMaxBytes = uint64_t{64} << 20;
  const uint64_t first = std::max(
      load->p_vaddr,
      index->p_vaddr +
          std::min<int64_t>(0, int64_t{offsetof(IndexHeader, to_frames)} + start->to_frames));
  const uint64_t bytes = std::min(load->p_vaddr + load->p_filesz - first, kMaxBytes);
  const uint64_t offset = load->p_offset + first - load->p_vaddr;
  const size_t segment_bytes = segments_.size() * sizeof(Elf64_Phdr);
  const size_t size = std::max(offset + bytes, sizeof header_ + segment_bytes);
  image_.reset(static_cast<char*>(calloc(size, 1)));
  if (!image_ || !process_.try_read(bias_ + first, image_.get() + offset, bytes)) return;
  Elf64_Ehdr header = header_;
  header.e_phoff = sizeof header;
  header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
  std::memcpy(image_.get(), &header, sizeof header);
  std::memcpy(image_.get() + sizeof header, segments_.data(), segment_bytes);
  elf_version(EV_CURRENT);
  elf_ = elf_memory(image_.get(), size);
  if (elf_ != nullptr) tables_ = dwarf_getcfi_elf(elf_);
}

Dwarf_CFI* RemoteObject::unwind_tables() {
  if (!std::exchange(has_read_tables_, true)) read_unwind_tables();
  return tables_;
}

RemoteObject* RemoteObjects::containing(uintptr_t address) {
  const Mapping* mapping = process_.mapping_at(address);
  if (mapping == nullptr || mapping->path.empty()) return nullptr;
  const Mapping* first = mapping;
  while (first != process_.map().data() &&
         (first->path != mapping->path || first->file_offset != 0))
    --first;
  if (first->path != mapping->path) return nullptr;
  return &known_.try_emplace({first->begin, first->path}, process_, *first).first->second;
}

std::vector<RemoteObject*> RemoteObjects::libraries() {
  std::vector<RemoteObject*> all;
  for (const Mapping& mapping : process_.map()) {
    if (!mapping.is_executable || mapping.path.find(".so") == std::string::npos) continue;
    RemoteObject* object = containing(mapping.begin);
    if (object != nullptr && !object->is_loader()) all.push_back(object);
  }
  std::ranges::stable_partition(all, &RemoteObject::is_glibc);
  return all;
}

RemoteObject::Symbol RemoteObjects::glibc_function(std::string_view name) {
  // From the top down, since a copy that dlmopen has loaded lies below the program's own.
  for (size_t index = process_.map().size(); index-- > 0;) {
    const Mapping& mapping = process_.map()[index];
    if (!mapping.is_executable || !is_glibc_file(mapping.path)) continue;
    const RemoteObject* object = containing(mapping.begin);
    if (const auto symbol = object != nullptr ? object->find_export(name) : std::nullopt)
      return *symbol;
  }
  throw Refusal(fmt::format("has no {} of glibc's, so it cannot load gtime", name));
}

}  // namespace gtime::inject
