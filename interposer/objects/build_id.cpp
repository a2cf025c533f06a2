#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "objects/loaded_object.hpp"

namespace gtime {
namespace {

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

}  // namespace

std::string LoadedObject::build_id() const {
  for (const ElfW(Phdr) & notes : headers_) {
    // Tools that edit a library can leave its notes outside what is mapped.
    const auto maps_notes = [&](const ElfW(Phdr) & segment) {
      return segment.p_type == PT_LOAD && (segment.p_flags & PF_R) != 0 &&
             notes.p_vaddr >= segment.p_vaddr &&
             notes.p_vaddr + notes.p_filesz <= segment.p_vaddr + segment.p_filesz;
    };
    if (notes.p_type != PT_NOTE || std::ranges::none_of(headers_, maps_notes)) continue;
    const std::string_view id =
        build_id_among({at<const char>(notes.p_vaddr), notes.p_filesz}, notes.p_align == 8 ? 8 : 4);
    const auto* bytes = reinterpret_cast<const uint8_t*>(id.data());
    if (!id.empty()) return fmt::format("{:02x}", fmt::join(bytes, bytes + id.size(), ""));
  }
  return {};
}

}  // namespace gtime
