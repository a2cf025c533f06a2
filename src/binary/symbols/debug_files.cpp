#include "binary/symbols/debug_files.hpp"

#include <zlib.h>

#include <climits>

namespace gtime::binary {
namespace {

constexpr const char* kDebugRoot = "/usr/lib/debug";

uint32_t checksum_of_file(Input& input) {
  constexpr uint64_t kStep = uint64_t{1} << 20;
  uLong checksum = 0;
  for (uint64_t offset = 0; offset < input.size(); offset += kStep) {
    const std::string bytes = Region(input).from(offset).head(kStep);
    checksum = crc32_z(checksum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  }
  return static_cast<uint32_t>(checksum);
}

// The checksum takes reading the whole file, so it serves only where there is no build id.
std::unique_ptr<HostFile> open_if_same_build(const std::filesystem::path& path,
                                             const std::string& build_id, uint32_t checksum = 0) {
  try {
    auto file = std::make_unique<HostFile>(path);
    if (file->build_id() != build_id) return nullptr;
    if (build_id.empty() && checksum_of_file(file->input()) != checksum) return nullptr;
    return file;
  } catch (const std::runtime_error&) {
    return nullptr;
  }
}

std::filesystem::path real_folder_of(const HostFile& file) {
  std::error_code ignored;
  return std::filesystem::canonical(file.path(), ignored).parent_path();
}

}  // namespace

std::unique_ptr<HostFile> find_by_build_id(const std::string& build_id) {
  if (build_id.size() <= 2 || build_id.find_first_not_of("0123456789abcdef") != std::string::npos) {
    return nullptr;
  }
  return open_if_same_build(std::filesystem::path(kDebugRoot) / ".build-id" /
                                build_id.substr(0, 2) / (build_id.substr(2) + ".debug"),
                            build_id);
}

std::unique_ptr<HostFile> find_debug_file(HostFile& stripped) {
  if (auto file = find_by_build_id(stripped.build_id())) return file;
  const ElfFile::Section* section = stripped.elf().find_section(".gnu_debuglink");
  if (section == nullptr) return nullptr;
  // A name, padding, and a checksum.
  const std::string link = stripped.region_of(*section).head(PATH_MAX);
  const std::string name = link.substr(0, link.find('\0'));
  const auto checksum = value_at<uint32_t>(link, link.size() - sizeof(uint32_t));
  const std::filesystem::path folder = real_folder_of(stripped);
  for (const auto& place : {folder, folder / ".debug", kDebugRoot / folder.relative_path()}) {
    // The link may bear the stripped file's own name.
    std::error_code ignored;
    if (std::filesystem::equivalent(place / name, stripped.path(), ignored)) continue;
    if (auto file = open_if_same_build(place / name, stripped.build_id(), checksum)) return file;
  }
  return nullptr;
}

std::unique_ptr<HostFile> find_common_file(const HostFile& file, const std::string& name,
                                           const std::string& build_id) {
  if (auto common = find_by_build_id(build_id)) return common;
  return open_if_same_build(real_folder_of(file) / name, build_id);
}

}  // namespace gtime::binary
