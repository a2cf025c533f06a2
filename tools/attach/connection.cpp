#include "attach/connection.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <utility>

#include "os/files.hpp"

namespace gtime::attach {
namespace {

namespace fs = std::filesystem;
using inject::Refusal;

bool is_attach_file(const fs::path& link) {
  std::error_code error;
  return fs::read_symlink(link, error) == fmt::format("/memfd:{} (deleted)", kAttachFileName);
}

}  // namespace

std::optional<Connection> Connection::find(pid_t pid) {
  for (const pid_t thread : inject::numbers_in(inject::proc_folder(pid) / "task")) {
    const fs::path folder = inject::proc_folder(pid, thread);
    if (read_proc_file(folder / "comm") != "gtime-files\n") continue;
    if (access((folder / "fd").c_str(), R_OK) != 0 && errno == EACCES)
      throw inject::refusal_for(pid, EACCES);
    for (const int number : inject::numbers_in(folder / "fd")) {
      fs::path link = folder / "fd" / std::to_string(number);
      if (!is_attach_file(link)) continue;
      Descriptor file(open(link.c_str(), O_RDWR | O_CLOEXEC | O_NONBLOCK));
      if (!file) throw inject::refusal_for(pid, errno);
      // The seal comes after the header. With it, the process cannot take the page away.
      if (is_attach_file(fmt::format("/proc/self/fd/{}", file.get())) &&
          (fcntl(file.get(), F_GET_SEALS) & F_SEAL_SHRINK) != 0)
        return Connection(pid, std::move(link), std::move(file));
    }
  }
  return std::nullopt;
}

Connection::Connection(pid_t pid, fs::path link, Descriptor file)
    : pid_(pid), link_(std::move(link)), file_(std::move(file)) {
  uint32_t version = 0;
  if (pread(file_.get(), &version, sizeof version, 0) != sizeof version ||
      version != AttachHeader::kVersion)
    throw Refusal("has another release of gtime; attach with that one");
  struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
  if (fcntl(file_.get(), F_SETLK, &lock) != 0)
    throw Refusal("is already being recorded, by gtime attach or gtime.record()");
  void* mapped =
      mmap(nullptr, sizeof(AttachHeader), PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(), 0);
  if (mapped == MAP_FAILED) throw inject::refusal_for(pid, errno);
  header_.reset(static_cast<AttachHeader*>(mapped));
}

void Connection::Unmap::operator()(AttachHeader* header) const { munmap(header, sizeof *header); }

bool Connection::is_alive() const { return is_attach_file(link_); }

void Connection::request(const std::string& variables, bool is_paused) {
  if (std::cmp_greater(variables.size(), kAttachMessagesOffset - kAttachVariablesOffset))
    throw Refusal("cannot take such long options");
  if (pwrite(file_.get(), variables.data(), variables.size(), kAttachVariablesOffset) < 0)
    throw inject::refusal_for(pid_, errno);
  header_->variable_bytes = static_cast<uint32_t>(variables.size());
  set_paused(is_paused);
  request_ = ++header_->request;
}

std::vector<std::string> Connection::take_messages() {
  std::vector<std::string> messages;
  if (!is_accepted()) return messages;
  const auto read_at = [&](uint64_t at, void* bytes, size_t size) {
    const auto offset = kAttachMessagesOffset + static_cast<off_t>(at);
    return std::cmp_equal(pread(file_.get(), bytes, size, offset), size);
  };
  constexpr uint64_t kMaxMessageBytes = uint64_t{1} << 30;
  const uint64_t written = header_->written;
  uint64_t size = 0;
  for (uint64_t at = header_->taken; at < written; at += sizeof size + size) {
    if (!read_at(at, &size, sizeof size) || size == 0 || size > kMaxMessageBytes) break;
    std::string message(size, '\0');
    if (!read_at(at + sizeof size, message.data(), size)) break;
    messages.push_back(std::move(message));
  }
  if (header_->taken.exchange(written) != written) {
    fallocate(file_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, kAttachMessagesOffset,
              static_cast<off_t>(written));
  }
  return messages;
}

}  // namespace gtime::attach
