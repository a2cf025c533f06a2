// The loader. Of a code object it keeps the variables and kernel descriptors, and no code.

#include "executables.h"

#include <elf.h>
#include <hsa/hsa_ven_amd_loader.h>

#include <cstdlib>
#include <map>
#include <mutex>
#include <set>
#include <string>

#include "api.h"
#include "kernel_metadata.h"

namespace gtime::sim::hsa {
namespace {

constexpr uint32_t kMetadataNote = 32;  // NT_AMDGPU_METADATA
constexpr std::string_view kDescriptorSuffix = ".kd";

using Executable = std::map<std::string, Symbol, std::less<>>;

// The runtime has parsed the ELF image before it gets here, so its offsets are trusted.
template <typename Record>
Record record_at(std::string_view bytes, size_t offset) {
  Record record{};
  bytes.copy(reinterpret_cast<char*>(&record), sizeof record, offset);
  return record;
}

Elf64_Shdr section_at(std::string_view image, size_t index) {
  const auto header = record_at<Elf64_Ehdr>(image, 0);
  return record_at<Elf64_Shdr>(image, header.e_shoff + index * sizeof(Elf64_Shdr));
}

const char* keep_for_ever(std::string_view name) {
  static std::mutex lock;
  static auto* const names = new std::set<std::string>;
  const std::lock_guard guard(lock);
  return names->emplace(name).first->c_str();
}

void load_symbol(Executable& executable, std::string_view image, std::string_view name,
                 const Elf64_Sym& entry) {
  const auto [position, is_new] = executable.try_emplace(std::string(name));
  if (!is_new) return;
  Symbol& symbol = position->second;
  symbol.size = entry.st_size;
  if (name.ends_with(kDescriptorSuffix) && symbol.size == sizeof symbol.descriptor) {
    symbol.kernel_name = keep_for_ever(name.substr(0, name.size() - kDescriptorSuffix.size()));
    symbol.contents = symbol.descriptor;
  } else {
    symbol.contents = std::calloc(1, symbol.size);
  }
  const Elf64_Shdr home = section_at(image, entry.st_shndx);
  if (home.sh_type == SHT_NOBITS) return;
  image.copy(static_cast<char*>(symbol.contents), symbol.size,
             home.sh_offset + entry.st_value - home.sh_addr);
}

void load_symbols(Executable& executable, std::string_view image, const Elf64_Shdr& table) {
  const char* names = image.data() + section_at(image, table.sh_link).sh_offset;
  for (size_t offset = 0; offset < table.sh_size; offset += sizeof(Elf64_Sym)) {
    const auto entry = record_at<Elf64_Sym>(image, table.sh_offset + offset);
    const bool defined = entry.st_shndx != SHN_UNDEF && entry.st_shndx < SHN_LORESERVE;
    if (defined && ELF64_ST_TYPE(entry.st_info) == STT_OBJECT) {
      load_symbol(executable, image, names + entry.st_name, entry);
    }
  }
}

void read_notes(Executable& executable, std::string_view notes) {
  const auto padded = [](size_t size) { return (size + 3) / 4 * 4; };
  for (size_t offset = 0; offset < notes.size();) {
    const auto header = record_at<Elf64_Nhdr>(notes, offset);
    const size_t body = offset + sizeof header + padded(header.n_namesz);
    offset = body + padded(header.n_descsz);
    if (header.n_type != kMetadataNote) continue;
    for (const auto name : kernels_that_take_a_duration(notes.substr(body, header.n_descsz))) {
      const auto found = executable.find(name);
      if (found != executable.end()) found->second.takes_duration = true;
    }
  }
}

hsa_status_t query_host_address(const void* device_address, const void** host_address) {
  *host_address = device_address;
  return HSA_STATUS_SUCCESS;
}

}  // namespace

extern "C" {

hsa_status_t hsa_system_get_major_extension_table(uint16_t extension, uint16_t, size_t size,
                                                  void* table) {
  if (extension != HSA_EXTENSION_AMD_LOADER) return HSA_STATUS_ERROR;
  std::memset(table, 0, size);
  static_cast<hsa_ven_amd_loader_1_00_pfn_t*>(table)->hsa_ven_amd_loader_query_host_address =
      query_host_address;
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_code_object_reader_create_from_memory(const void* image, size_t size,
                                                       hsa_code_object_reader_t* result) {
  *result = {handle_of(new std::string_view(static_cast<const char*>(image), size))};
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_code_object_reader_destroy(hsa_code_object_reader_t reader) {
  delete object_of<std::string_view>(reader);
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_executable_create_alt(hsa_profile_t, hsa_default_float_rounding_mode_t,
                                       const char*, hsa_executable_t* result) {
  *result = {handle_of(new Executable)};
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_executable_destroy(hsa_executable_t handle) {
  auto* executable = object_of<Executable>(handle);
  for (const auto& [name, symbol] : *executable) {
    if (symbol.kernel_name == nullptr) std::free(symbol.contents);
  }
  delete executable;
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_executable_load_agent_code_object(hsa_executable_t handle, hsa_agent_t,
                                                   hsa_code_object_reader_t reader, const char*,
                                                   hsa_loaded_code_object_t*) {
  Executable& executable = *object_of<Executable>(handle);
  const std::string_view image = *object_of<std::string_view>(reader);
  if (!image.starts_with(ELFMAG)) return HSA_STATUS_ERROR_INVALID_CODE_OBJECT;
  const size_t sections = record_at<Elf64_Ehdr>(image, 0).e_shnum;
  for (size_t index = 0; index < sections; ++index) {
    const Elf64_Shdr section = section_at(image, index);
    if (section.sh_type == SHT_DYNSYM) load_symbols(executable, image, section);
  }
  for (size_t index = 0; index < sections; ++index) {
    const Elf64_Shdr section = section_at(image, index);
    if (section.sh_type != SHT_NOTE) continue;
    read_notes(executable, image.substr(section.sh_offset, section.sh_size));
  }
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_executable_get_symbol_by_name(hsa_executable_t handle, const char* name,
                                               const hsa_agent_t*,
                                               hsa_executable_symbol_t* result) {
  const Executable& executable = *object_of<Executable>(handle);
  const auto found = executable.find(std::string_view(name));
  if (found == executable.end()) return HSA_STATUS_ERROR_INVALID_SYMBOL_NAME;
  *result = {handle_of(&found->second)};
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_executable_symbol_get_info(hsa_executable_symbol_t handle,
                                            hsa_executable_symbol_info_t attribute, void* result) {
  const Symbol& symbol = *object_of<Symbol>(handle);
  switch (attribute) {
    case HSA_EXECUTABLE_SYMBOL_INFO_TYPE:
      return answer(result, symbol.kernel_name != nullptr ? HSA_SYMBOL_KIND_KERNEL
                                                          : HSA_SYMBOL_KIND_VARIABLE);
    case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT:
    case HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS:
      return answer<uint64_t>(result, handle_of(symbol.contents));
    case HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_SIZE:
      return answer(result, static_cast<uint32_t>(symbol.size));
    case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_DYNAMIC_CALLSTACK:
      return answer(result, false);
    default:
      return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  }
}

}  // extern "C"
}  // namespace gtime::sim::hsa
