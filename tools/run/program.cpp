#include "run/program.hpp"

#include <fmt/format.h>
#include <link.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <fstream>

#include "config/settings.hpp"

namespace gtime {
namespace {

namespace fs = std::filesystem;

// Zero if it can be run.
int execution_error(const fs::path& file) {
  if (access(file.c_str(), X_OK) != 0) return errno;
  std::error_code error;
  return fs::is_directory(file, error) ? EISDIR : 0;
}

std::string failure_text(const std::string& program, int error) {
  const bool is_here = program.find('/') == std::string::npos && execution_error(program) == 0;
  return fmt::format(
      "cannot run '{}': {}{}", program, std::strerror(error),
      error == ENOENT && is_here ? fmt::format("; did you mean ./{}?", program) : "");
}

bool is_static(const fs::path& program) {
  std::ifstream file(program, std::ios::binary);
  const auto read = [&](auto& into, uint64_t offset) {
    return !!file.seekg(static_cast<std::streamoff>(offset))
                 .read(reinterpret_cast<char*>(&into), sizeof into);
  };
  ElfW(Ehdr) header{};
  if (!read(header, 0) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
      header.e_phentsize != sizeof(ElfW(Phdr))) {
    return false;
  }
  for (uint64_t i = 0; i < header.e_phnum; ++i) {
    ElfW(Phdr) segment{};
    if (!read(segment, header.e_phoff + i * sizeof segment) || segment.p_type == PT_INTERP)
      return false;
  }
  return true;
}

}  // namespace

CannotRun::CannotRun(const std::string& program, int error)
    : std::runtime_error(failure_text(program, error)),
      exit_status(error == ENOENT ? kNotFound : kCannotRun) {}

fs::path find_program(const std::string& name) {
  if (name.empty() || name.find('/') != std::string::npos) {
    if (const int error = execution_error(name)) throw CannotRun(name, error);
    return name;
  }
  const std::string_view search = find_variable(environ, "PATH").value_or("/bin:/usr/bin");
  int failure = ENOENT;
  for (size_t begin = 0; begin <= search.size();) {
    const std::string_view folder = search.substr(begin, search.find(':', begin) - begin);
    fs::path candidate = fs::path(folder.empty() ? "." : folder) / name;
    const int error = execution_error(candidate);
    if (error == 0) return candidate;
    std::error_code ignored;
    if (error == EACCES && fs::exists(candidate, ignored)) failure = error;
    begin += folder.size() + 1;
  }
  throw CannotRun(name, failure);
}

std::optional<std::string> preload_obstacle(const fs::path& program) {
  struct stat status {};
  if (stat(program.c_str(), &status) != 0) return std::nullopt;
  if ((status.st_mode & S_ISUID) != 0 && status.st_uid != getuid()) return "setuid";
  if ((status.st_mode & S_ISGID) != 0 && status.st_gid != getgid()) return "setgid";
  if (is_static(program)) return "statically linked";
  return std::nullopt;
}

}  // namespace gtime
