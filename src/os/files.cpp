#include "os/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>
#include <utility>

#include "os/descriptors.hpp"
#include "os/permissions.hpp"

namespace gtime {
namespace {

constexpr size_t kMaxFileBytes = size_t{1} << 30;

[[noreturn]] void fail(std::string_view verb, const std::filesystem::path& file,
                       int error = errno) {
  throw std::system_error(error, std::generic_category(),
                          fmt::format("cannot {} {}", verb, file.native()));
}

// Non-blocking, so that a pipe in a file's place cannot hang the caller.
Descriptor open_file(const std::filesystem::path& file, int flags) {
  return Descriptor(open(file.c_str(), flags | O_CLOEXEC | O_NONBLOCK, 0666));
}

void write_all(const Descriptor& out, const std::filesystem::path& file, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(out.get(), bytes.data(), bytes.size()));
    if (written < 0) fail("write", file);
    bytes.remove_prefix(written);
  }
}

bool write_file(const std::filesystem::path& file, int flags, int tolerated,
                std::string_view bytes) {
  Descriptor out = open_file(file, O_WRONLY | O_NOFOLLOW | flags);
  if (!out && errno == tolerated) return false;
  if (!out) fail("write", file);
  try {
    write_all(out, file, bytes);
    // NFS reports a failed write only here.
    if (close(out.release()) != 0 && errno != EINTR) fail("write", file);
  } catch (const std::system_error&) {
    // A second try would find its own file in the way.
    if ((flags & O_EXCL) != 0) unlink(file.c_str());
    throw;
  }
  return true;
}

}  // namespace

std::string read_file(const std::filesystem::path& file) {
  constexpr size_t kPageBytes = 4096;
  const Descriptor in = open_file(file, O_RDONLY);
  if (!in) fail("read", file);
  struct stat status {};
  if (fstat(in.get(), &status) != 0) fail("read", file);
  if (S_ISDIR(status.st_mode)) fail("read", file, EISDIR);
  if (!S_ISREG(status.st_mode)) fail("read the pipe or device", file, ESPIPE);
  // Only a first guess: a file may grow, and one of /proc claims to be empty.
  const auto size = static_cast<size_t>(status.st_size);
  std::string bytes;
  for (size_t have = 0; std::max(have, size) <= kMaxFileBytes;) {
    bytes.resize(std::max(have, size) + kPageBytes);
    const ssize_t got = TEMP_FAILURE_RETRY(
        pread(in.get(), bytes.data() + have, bytes.size() - have, static_cast<off_t>(have)));
    if (got < 0) fail("read", file);
    have += got;
    if (got > 0) continue;
    bytes.resize(have);
    return bytes;
  }
  fail("read", file, EFBIG);
}

std::string read_proc_file(const std::filesystem::path& file) {
  try {
    return read_file(file);
  } catch (const std::system_error&) {
    return {};
  }
}

std::filesystem::path avoiding_links(std::filesystem::path path) {
  for (std::error_code error; std::filesystem::is_symlink(path, error);)
    path.replace_filename(path.stem().native() + "_" + path.extension().native());
  return path;
}

std::filesystem::path tagged(const std::filesystem::path& path, std::string_view tag) {
  return avoiding_links(path.parent_path() / fmt::format("{}-{}{}", path.stem().native(), tag,
                                                         path.extension().native()));
}

uint64_t current_size(const std::filesystem::path& file) {
  const Descriptor in = open_file(file, O_RDONLY);
  if (!in) fail("read", file);
  return lseek(in.get(), 0, SEEK_END);
}

uint64_t size_if_present(const std::filesystem::path& file) {
  std::error_code error;
  const uint64_t size = std::filesystem::file_size(file, error);
  return error ? 0 : size;
}

bool create_file(const std::filesystem::path& file, std::string_view bytes) {
  return write_file(file, O_CREAT | O_EXCL, EEXIST, bytes);
}

bool append_to_file(const std::filesystem::path& file, std::string_view bytes) {
  return write_file(file, O_APPEND, ENOENT, bytes);
}

uint64_t extend_file(const std::filesystem::path& file, size_t bytes) {
  const Descriptor out = open_file(file, O_WRONLY | O_NOFOLLOW | O_CREAT | O_APPEND);
  if (!out) fail("write", file);
  write_all(out, file, std::string(bytes, '\0'));
  return lseek(out.get(), 0, SEEK_CUR);
}

void set_file_size(const std::filesystem::path& file, uint64_t bytes) {
  const Descriptor out = open_file(file, O_WRONLY | O_NOFOLLOW);
  if (!out || ftruncate(out.get(), static_cast<off_t>(bytes)) != 0) fail("write", file);
}

void replace_file(const std::filesystem::path& file, std::string_view bytes,
                  bool keep_permissions) {
  const std::filesystem::path unfinished = file.native() + std::string(kUnfinishedSuffix);
  try {
    write_file(unfinished, O_CREAT | O_TRUNC, 0, bytes);
    if (keep_permissions) copy_permissions(file, unfinished);
    if (rename(unfinished.c_str(), file.c_str()) != 0) fail("write", file);
  } catch (const std::system_error&) {
    unlink(unfinished.c_str());
    throw;
  }
}

}  // namespace gtime
