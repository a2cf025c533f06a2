#include "os/descriptors.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

// Null unless the process has ThreadSanitizer.
extern "C" [[gnu::weak, gnu::visibility("default")]] void __tsan_init();  // NOLINT

namespace gtime {

Descriptor::~Descriptor() {
  const int error = errno;
  if (number_ >= 0) close(number_);
  errno = error;
}

StandardDescriptorGuard::StandardDescriptorGuard() {
  for (;;) {
    Descriptor lowest(open("/", O_PATH | O_CLOEXEC));
    if (!lowest || lowest.get() > STDERR_FILENO) return;
    is_taken_[lowest.release()] = true;
  }
}

StandardDescriptorGuard::~StandardDescriptorGuard() {
  for (int number = 0; number <= STDERR_FILENO; ++number) {
    // Unless a file has been put there meanwhile.
    if (is_taken_[number] && fcntl(number, F_GETFL) == O_PATH) close(number);
  }
}

bool unshare_descriptors(int first_closed) noexcept {
  // It knows one table only, and would report races with the program's descriptors.
  if (__tsan_init != nullptr) return false;
  if (syscall(kCloseRange, first_closed, ~0U, kCloseRangeUnshare) == 0) return true;
  if (unshare(CLONE_FILES) != 0) return false;
  close_descriptors_except({}, first_closed);
  return true;
}

void close_descriptors_except(std::initializer_list<int> kept, int first) noexcept {
  close_descriptors_if([&](int number) { return std::ranges::count(kept, number) == 0; }, first);
}

void close_descriptors_if(const std::function<bool(int)>& is_unwanted, int first) noexcept {
  const auto close_one = [&](int number) {
    if (number >= first && is_unwanted(number)) close(number);
  };
  // The listing needs one too.
  close_one(first);
  DIR* listing = opendir("/proc/thread-self/fd");
  if (listing == nullptr) {
    const long limit = sysconf(_SC_OPEN_MAX);
    for (int number = first; number < limit; ++number) close_one(number);
    return;
  }
  while (const dirent* entry = readdir(listing)) {
    const auto number = static_cast<int>(std::strtol(entry->d_name, nullptr, 10));
    if (entry->d_name[0] != '.' && number != dirfd(listing)) close_one(number);
  }
  closedir(listing);
}

}  // namespace gtime
