#include "stacks/copied_memory.hpp"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

namespace gtime {

CopiedMemory::CopiedMemory() {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
    throw std::system_error(errno, std::generic_category(), "pipe");
  read_end_ = Descriptor(ends[0]);
  write_end_ = Descriptor(ends[1]);
}

std::span<const uint8_t> CopiedMemory::bytes(uintptr_t address, size_t size) {
  // A larger size was read from freed memory.
  constexpr size_t kMaxBytes = size_t{1} << 20;
  if (size > kMaxBytes) throw BadMemory();
  bytes_.resize(size);
  copy(address, bytes_);
  return bytes_;
}

void CopiedMemory::copy(uintptr_t address, std::span<uint8_t> to) {
  while (!to.empty()) {
    const auto rest =
        std::span(page_at(address - address % kPageBytes)).subspan(address % kPageBytes);
    const size_t size = std::min(rest.size(), to.size());
    std::ranges::copy(rest.first(size), to.begin());
    to = to.subspan(size);
    address += size;
  }
}

const CopiedMemory::Page& CopiedMemory::page_at(uintptr_t start) {
  const auto [entry, is_new] = pages_.try_emplace(start);
  Page& page = entry->second;
  if (!is_new) return page;
  // Not libc's write, in which a sanitizer would check the address.
  if (syscall(SYS_write, write_end_.get(), start, kPageBytes) > 0 &&
      ::read(read_end_.get(), page.data(), page.size()) == std::ssize(page))
    return page;
  pages_.erase(entry);
  throw BadMemory();
}

}  // namespace gtime
