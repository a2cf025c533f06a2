#include "stacks/module_map.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <climits>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <optional>
#include <string>

#include "base/file_thread.hpp"

namespace gtime {
namespace {

// Empty if there is none. The kernel adds " (deleted)" to the path of a file that is gone.
std::string file_mapped_at(uintptr_t address) {
  // A line has a path and five short fields. It is not on the stack, which may be small.
  std::string line(PATH_MAX + 128, '\0');
  const auto close_file = [](FILE* file) { std::fclose(file); };
  const std::unique_ptr<FILE, decltype(close_file)> maps(std::fopen("/proc/self/maps", "re"));
  while (maps && std::fgets(line.data(), static_cast<int>(line.size()), maps.get()) != nullptr) {
    char* dash = nullptr;
    if (std::strtoul(line.c_str(), &dash, 16) > address || *dash != '-') break;
    if (std::strtoul(dash + 1, nullptr, 16) <= address) continue;
    const std::string_view fields(dash);
    const size_t path = fields.find('/');
    if (path == std::string_view::npos) break;
    return std::string(fields.substr(path, fields.find('\n') - path));
  }
  return {};
}

std::string executable_path() {
  std::string path(PATH_MAX, '\0');
  const ssize_t length = readlink("/proc/self/exe", path.data(), path.size());
  return path.substr(0, length < 0 ? 0 : length);
}

// The loader's name for a library may be relative to a folder that the program has since left.
// The program has no name there, and /proc/self/exe is the loader if that was run as a command.
std::string path_of_object(const LoadedObject& object) {
  if (object.name().starts_with('/')) return std::string(object.name());
  std::string path;
  FileThread().run([&] { path = file_mapped_at(object.segments().begin); });
  if (!path.empty()) return path;
  return object.name().empty() ? executable_path() : std::string(object.name());
}

Module describe_object(const LoadedObject& object) {
  constexpr std::string_view kDeleted = " (deleted)";
  Module module{.path = path_of_object(object), .build_id = object.build_id()};
  struct stat file {};
  if (stat(module.path.c_str(), &file) == 0) {
    module.size_bytes = file.st_size;
    module.modified_unix_ns = file.st_mtim.tv_sec * 1'000'000'000 + file.st_mtim.tv_nsec;
  } else if (module.path.ends_with(kDeleted)) {
    module.path.resize(module.path.size() - kDeleted.size());
  }
  return module;
}

}  // namespace

std::vector<RawStack::Frame> ModuleMap::locate(std::span<const uintptr_t> return_addresses) {
  std::vector<RawStack::Frame> frames;
  frames.reserve(return_addresses.size());
  for (const uintptr_t address : return_addresses) {
    // A call that never returns can be the last instruction of its module.
    const Entry* entry = find(address - 1);
    if (entry == nullptr) {
      frames.push_back({nullptr, address});
    } else if (!entry->is_shim) {
      frames.push_back({&entry->module, address - entry->object.bias(), &entry->object});
    }
  }
  return frames;
}

const ModuleMap::Entry* ModuleMap::find(uintptr_t address) {
  for (const Entry& entry : entries_) {
    if (entry.extent.contains(address)) return &entry;
  }
  std::optional<LoadedObject> found;
  search_objects([&](const LoadedObject& object) {
    if (object.segments().contains(address)) found = object;
    return found.has_value();
  });
  if (!found) return nullptr;
  // Where this code is linked into a program, the other frames there are the program's own.
  const bool is_shim = !found->name().empty() &&
                       found->segments().contains(reinterpret_cast<uintptr_t>(&describe_object));
  return &entries_.emplace_front(Entry{found->segments(), static_cast<const LinkedObject&>(*found),
                                       is_shim ? Module{} : describe_object(*found), is_shim});
}

}  // namespace gtime
