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

// The headers of a file that can be run.
class Executable {
 public:
  explicit Executable(const fs::path& path) : file_(path, std::ios::binary) {
    if (!read(header_, 0) || std::memcmp(header_.e_ident, ELFMAG, SELFMAG) != 0 ||
        header_.e_phentsize != sizeof(ElfW(Phdr)))
      header_ = {};
  }

  // What the kernel starts to run it: a script's interpreter, or the dynamic loader. Empty if none.
  std::string interpreter() {
    if (const std::string start = text_at(0); start.starts_with("#!")) {
      const size_t begin = std::min(start.size(), start.find_first_not_of(" \t", 2));
      return start.substr(begin, start.find_first_of(" \t\n", begin) - begin);
    }
    const auto name = find_segment(PT_INTERP);
    return name ? text_at(name->p_offset) : "";
  }

  // A dynamic loader has no interpreter either, but it is a shared library and not a program.
  bool is_static() {
    return !find_segment(PT_INTERP) &&
           (header_.e_type == ET_EXEC || (header_.e_type == ET_DYN && is_pie()));
  }

  bool uses_musl() {
    return find_segment(PT_INTERP) && file_name_of(interpreter()).starts_with("ld-musl-");
  }

 private:
  template <class Value>
  bool read(Value& into, uint64_t offset) {
    file_.clear();
    file_.seekg(static_cast<std::streamoff>(offset));
    return !!file_.read(reinterpret_cast<char*>(&into), sizeof into);
  }

  std::string text_at(uint64_t offset) {
    std::array<char, 256> text{};
    read(text, offset);
    return {text.begin(), std::ranges::find(text, '\0')};
  }

  std::optional<ElfW(Phdr)> find_segment(uint32_t type) {
    ElfW(Phdr) segment{};
    for (uint64_t i = 0; i < header_.e_phnum && read(segment, header_.e_phoff + i * sizeof segment);
         ++i) {
      if (segment.p_type == type) return segment;
    }
    return std::nullopt;
  }

  bool is_pie() {
    const auto table = find_segment(PT_DYNAMIC);
    if (!table) return false;
    ElfW(Dyn) entry{};
    for (uint64_t at = table->p_offset; read(entry, at) && entry.d_tag != DT_NULL;
         at += sizeof entry) {
      if (entry.d_tag == DT_FLAGS_1) return (entry.d_un.d_val & DF_1_PIE) != 0;
    }
    return false;
  }

  std::ifstream file_;
  ElfW(Ehdr) header_{};  // zeros for another kind of file
};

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
  const std::string interpreter = Executable(program).interpreter();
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
  Executable file(program);
  if (file.is_static()) return Obstacle{"static", "statically linked"};
  if (file.uses_musl()) return Obstacle{"musl", "linked with musl"};
  return std::nullopt;
}

}  // namespace gtime
