#include "attached/attach_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>

#include "os/descriptors.hpp"

namespace gtime {

void AttachFile::open(bool may_share_table) {
  thread_.run([&] {
    // The command looks for the file on that thread, which may not have been able to start.
    if (!thread_.is_running() || (!may_share_table && !thread_.has_own_table())) return;
    // Sealed, so that nobody can truncate it under the program.
    Descriptor file(memfd_create(kAttachFileName, MFD_CLOEXEC | MFD_ALLOW_SEALING));
    const AttachHeader fresh;
    if (!file || write(file.get(), &fresh, sizeof fresh) != sizeof fresh ||
        fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK) != 0 || fstat(file.get(), &identity_) != 0)
      return;
    void* mapped = mmap(nullptr, sizeof fresh, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
    if (mapped == MAP_FAILED) return;
    madvise(mapped, sizeof fresh, MADV_DONTFORK);
    header_ = static_cast<AttachHeader*>(mapped);
    descriptor_ = file.release();
  });
}

template <class Work>
void AttachFile::with_descriptor(const Work& work) {
  thread_.run([&] {
    struct stat now {};
    if (fstat(descriptor_, &now) == 0 && now.st_dev == identity_.st_dev &&
        now.st_ino == identity_.st_ino)
      work();
  });
}

std::string AttachFile::read_variables() {
  std::string text(std::min<size_t>(header_->variable_bytes, kAttachMessagesOffset), '\0');
  ssize_t bytes = 0;
  with_descriptor(
      [&] { bytes = pread(descriptor_, text.data(), text.size(), kAttachVariablesOffset); });
  text.resize(std::max<ssize_t>(bytes, 0));
  return text;
}

bool AttachFile::has_reader() {
  bool is_locked = false;
  with_descriptor([&] {
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    is_locked = fcntl(descriptor_, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
  });
  return is_locked;
}

void AttachFile::clear() {
  const auto bytes = static_cast<off_t>(header_->written.exchange(0));
  header_->taken = 0;
  with_descriptor([&] {
    fallocate(descriptor_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, kAttachMessagesOffset,
              bytes);
  });
}

bool AttachFile::add_message(std::string_view frames) {
  uint64_t size = frames.size();
  const std::array parts = {iovec{&size, sizeof size},
                            iovec{const_cast<char*>(frames.data()), frames.size()}};
  const auto offset = kAttachMessagesOffset + static_cast<off_t>(header_->written.load());
  ssize_t bytes = 0;
  with_descriptor([&] { bytes = pwritev(descriptor_, parts.data(), parts.size(), offset); });
  if (std::cmp_not_equal(bytes, sizeof size + size)) return false;
  header_->written += bytes;
  return true;
}

}  // namespace gtime
