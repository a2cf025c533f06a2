#include "common/program.hpp"

#include <fmt/format.h>
#include <link.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>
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

// What the kernel starts to run the file: a script's interpreter, or the dynamic loader. Empty for
// a static program; no value for a file of another kind.
std::optional<std::string> interpreter_of(const fs::path& program) {
  std::ifstream file(program, std::ios::binary);
  const auto read = [&](auto& into, uint64_t offset) {
    file.clear();
    file.seekg(static_cast<std::streamoff>(offset));
    return !!file.read(reinterpret_cast<char*>(&into), sizeof into);
  };
  const auto text_at = [&](uint64_t offset) {
    std::array<char, 256> text{};
    read(text, offset);
    return std::string(text.begin(), std::ranges::find(text, '\0'));
  };
  if (const std::string start = text_at(0); start.starts_with("#!")) {
    const size_t begin = std::min(start.size(), start.find_first_not_of(" \t", 2));
    const std::string name = start.substr(begin, start.find_first_of(" \t\n", begin) - begin);
    return name.empty() ? std::nullopt : std::optional(name);
  }
  ElfW(Ehdr) header{};
  if (!read(header, 0) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
      header.e_phentsize != sizeof(ElfW(Phdr))) {
    return std::nullopt;
  }
  for (uint64_t i = 0; i < header.e_phnum; ++i) {
    ElfW(Phdr) segment{};
    if (!read(segment, header.e_phoff + i * sizeof segment)) return std::nullopt;
    if (segment.p_type == PT_INTERP) return text_at(segment.p_offset);
  }
  return "";
}

fs::path search_path(const std::string& name) {
  if (name.empty() || name.find('/') != std::string::npos) {
    if (const int error = execution_error(name)) throw CannotRun(name, error);
    return name;
  }
  const std::string_view search = find_variable(environ, "PATH").value_or("/bin:/usr/bin");
  int failure = ENOENT;
  for (const std::string_view folder : split_exactly(search, ":")) {
    fs::path candidate = fs::path(folder.empty() ? "." : folder) / name;
    const int error = execution_error(candidate);
    if (error == 0) return candidate;
    std::error_code ignored;
    if (error == EACCES && fs::exists(candidate, ignored)) failure = error;
  }
  throw CannotRun(name, failure);
}

}  // namespace

CannotRun::CannotRun(const std::string& program, int error)
    : std::runtime_error(failure_text(program, error)),
      exit_status(error == ENOENT ? kNotFound : kCannotRun) {}

fs::path find_program(const std::string& name) {
  fs::path program = search_path(name);
  const std::string interpreter = interpreter_of(program).value_or("");
  if (const int error = interpreter.empty() ? 0 : execution_error(interpreter)) {
    throw CannotRun(fmt::format("{}' with its interpreter '{}", name, interpreter), error);
  }
  return program;
}

std::optional<Obstacle> preload_obstacle(const fs::path& program) {
  struct stat status {};
  if (stat(program.c_str(), &status) != 0) return std::nullopt;
  if ((status.st_mode & S_ISUID) != 0 && status.st_uid != getuid())
    return Obstacle{"setuid", "setuid"};
  if ((status.st_mode & S_ISGID) != 0 && status.st_gid != getgid())
    return Obstacle{"setgid", "setgid"};
  if (getuid() != 0 && getxattr(program.c_str(), "security.capability", nullptr, 0) > 0) {
    return Obstacle{"capabilities", "privileged by file capabilities"};
  }
  if (interpreter_of(program) == "") return Obstacle{"static", "statically linked"};
  return std::nullopt;
}

}  // namespace gtime
