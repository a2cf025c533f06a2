// The keys are those of "Code Object V3 and Above Metadata" in LLVM's AMDGPUUsage.

#include <msgpack.hpp>

#include <span>

#include "binary/gpu/formats.hpp"

namespace gtime::binary {
namespace {

constexpr uint32_t kMetadataNote = 32;  // NT_AMDGPU_METADATA
constexpr size_t kLargestNote = size_t{64} << 20;
constexpr size_t kMaxKeys = 256;
constexpr size_t kMaxLevels = 16;

template <class Value>
std::optional<Value> value_of(const msgpack::object& map, std::string_view key) {
  if (map.type != msgpack::type::MAP) throw msgpack::type_error();
  for (const msgpack::object_kv& pair : std::span(map.via.map.ptr, map.via.map.size)) {
    if (pair.key.as<std::string_view>() == key) return pair.val.as<Value>();
  }
  return std::nullopt;
}

void read_metadata(std::string_view note, const Architecture& assumed, GpuCode& code) {
  if (note.size() > kLargestNote) {
    throw BadFile("has a code object with over 64 MiB of metadata, which is the limit");
  }
  const size_t most = note.size();
  const msgpack::object_handle metadata =
      msgpack::unpack(note.data(), note.size(), nullptr, nullptr,
                      msgpack::unpack_limit(most, kMaxKeys, most, most, most, kMaxLevels));
  const auto target = value_of<std::string_view>(*metadata, "amdhsa.target");
  const Architecture architecture = target ? architecture_of_target(*target) : assumed;
  code.add_piece(architecture);
  const auto kernels = value_of<std::vector<msgpack::object>>(*metadata, "amdhsa.kernels");
  if (!kernels) return code.add_unread(Unread::unknown_format);
  for (const msgpack::object& kernel : *kernels) {
    const bool stack_grows = value_of<bool>(kernel, ".uses_dynamic_stack").value_or(false);
    code.add_kernel(
        value_of<std::string_view>(kernel, ".name").value_or(""),
        {.architecture = architecture,
         .registers = value_of<uint32_t>(kernel, ".vgpr_count"),
         .scalar_registers = value_of<uint32_t>(kernel, ".sgpr_count"),
         .shared_bytes = value_of<uint64_t>(kernel, ".group_segment_fixed_size"),
         .stack_bytes = stack_grows ? std::nullopt
                                    : value_of<uint64_t>(kernel, ".private_segment_fixed_size")});
  }
}

}  // namespace

Architecture architecture_of_target(std::string_view target) {
  const size_t machine_code = target.find("-gfx");
  const size_t dash = machine_code != std::string_view::npos ? machine_code : target.rfind('-');
  return {std::string(target.substr(dash + 1))};
}

Architecture architecture_of_code_object(const ElfFile& object) {
  // EF_AMDGPU_MACH, for the processors that version 3 was used with.
  static const std::map<uint32_t, const char*> kProcessors = {
      {0x2a, "gfx803"}, {0x2c, "gfx900"},  {0x2f, "gfx906"}, {0x30, "gfx908"},
      {0x3f, "gfx90a"}, {0x33, "gfx1010"}, {0x36, "gfx1030"}};
  const auto found = kProcessors.find(object.header().e_flags & 0xff);
  return {found != kProcessors.end() ? found->second : "gfx?"};
}

void read_code_object(const ElfFile& object, const Architecture& assumed, GpuCode& code) {
  bool has_metadata = false;
  // A linker leaves one note for each object that it joined.
  for (const ElfFile::Note& note : object.notes()) {
    if (note.owner != "AMDGPU" || note.type != kMetadataNote) continue;
    has_metadata = true;
    try {
      read_metadata(note.bytes, assumed, code);
    } catch (const msgpack::unpack_error&) {
      throw Damaged("a code object's metadata is not valid");
    } catch (const msgpack::type_error&) {
      throw Damaged("a code object's metadata has a value of the wrong type");
    }
  }
  if (has_metadata) return;
  code.add_piece(assumed);
  code.add_unread(Unread::unknown_format);
}

}  // namespace gtime::binary
