#include "attach/prefetch.hpp"

#include <chrono>
#include <map>

#include "binary/elf/elf_file.hpp"
#include "inject/remote_process.hpp"

namespace gtime::attach {
namespace {

namespace fs = std::filesystem;

// Those with the most code first, since a framework's are among them.
auto libraries_of(const std::vector<pid_t>& processes) {
  std::map<std::string, std::pair<uintptr_t, fs::path>> by_name;
  for (const pid_t pid : processes) {
    const fs::path folder = inject::live_folder(pid);
    try {
      for (const Mapping& mapping : read_memory_map(folder)) {
        if (!mapping.is_executable || !mapping.path.starts_with('/')) continue;
        by_name[mapping.path] = {mapping.end - mapping.begin,
                                 folder / "root" / mapping.path.substr(1)};
      }
    } catch (const std::system_error&) {
      // The attach will say why.
    }
  }
  std::multimap<uintptr_t, fs::path, std::greater<>> by_size;
  for (const auto& entry : by_name) by_size.insert(entry.second);
  return by_size;
}

}  // namespace

void prefetch_unwind_tables(const std::vector<pid_t>& processes) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  for (const auto& [code_bytes, path] : libraries_of(processes)) {
    if (std::chrono::steady_clock::now() > deadline) return;
    try {
      binary::Input input(path);
      const binary::ElfFile file(input);
      for (const char* name : {".eh_frame_hdr", ".eh_frame", ".dynsym", ".dynstr"}) {
        if (const auto* section = file.find_section(name)) file.bytes_of(*section);
      }
    } catch (const std::runtime_error&) {
      // It is gone, hidden or no library, which costs only time.
    }
  }
}

}  // namespace gtime::attach
