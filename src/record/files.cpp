#include "record/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <system_error>

namespace gtime {
namespace {

constexpr size_t kMaxFileBytes = size_t{1} << 30;

[[noreturn]] void fail(std::string_view verb, const std::filesystem::path& file,
                       int error = errno) {
  throw std::system_error(error, std::generic_category(),
                          fmt::format("cannot {} {}", verb, file.native()));
}

class Descriptor {
 public:
  // Non-blocking, so that a pipe in a file's place cannot hang the caller.
  Descriptor(const std::filesystem::path& file, int flags)
      : fd_(open(file.c_str(), flags | O_CLOEXEC | O_NONBLOCK, 0666)) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (fd_ >= 0) close(fd_);
  }
  int get() const { return fd_; }

 private:
  int fd_;
};

bool write_file(const std::filesystem::path& file, int flags, int tolerated,
                std::string_view bytes) {
  const Descriptor out(file, O_WRONLY | O_NOFOLLOW | flags);
  if (out.get() < 0 && errno == tolerated) return false;
  if (out.get() < 0) fail("write", file);
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(out.get(), bytes.data(), bytes.size()));
    if (written < 0) fail("write", file);
    bytes.remove_prefix(written);
  }
  return true;
}

}  // namespace

std::string read_file(const std::filesystem::path& file) {
  const Descriptor in(file, O_RDONLY);
  if (in.get() < 0) fail("read", file);
  if (lseek(in.get(), 0, SEEK_END) > static_cast<off_t>(kMaxFileBytes)) fail("read", file, EFBIG);
  std::string bytes;
  std::array<char, 4096> buffer;
  while (bytes.size() <= kMaxFileBytes) {
    const ssize_t got = TEMP_FAILURE_RETRY(
        pread(in.get(), buffer.data(), buffer.size(), static_cast<off_t>(bytes.size())));
    if (got < 0) fail("read", file);
    if (got == 0) return bytes;
    bytes.append(buffer.data(), got);
  }
  fail("read", file, EFBIG);
}

bool create_file(const std::filesystem::path& file, std::string_view bytes) {
  return write_file(file, O_CREAT | O_EXCL, EEXIST, bytes);
}

bool append_to_file(const std::filesystem::path& file, std::string_view bytes) {
  return write_file(file, O_APPEND, ENOENT, bytes);
}

void replace_file(const std::filesystem::path& file, std::string_view bytes) {
  const std::filesystem::path unfinished = file.native() + std::string(kUnfinishedSuffix);
  try {
    write_file(unfinished, O_CREAT | O_TRUNC, 0, bytes);
    if (rename(unfinished.c_str(), file.c_str()) != 0) fail("write", file);
  } catch (const std::system_error&) {
    unlink(unfinished.c_str());
    throw;
  }
}

}  // namespace gtime
