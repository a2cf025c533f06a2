#include "binary/elf/input.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>
#include <vector>

namespace gtime::binary {
namespace {

// Enough for the vendors' libraries, which hold their code compressed.
constexpr uint64_t kWorkPerByte = 100;
constexpr uint64_t kFreeWorkBytes = uint64_t{2} << 30;

}  // namespace

// Opening a pipe would otherwise wait for its writer.
Input::Input(const std::filesystem::path& path)
    : descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) {
    throw std::system_error(errno, std::generic_category(), "cannot read " + path.native());
  }
  struct stat status {};
  if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    close(descriptor_);
    throw BadFile(S_ISDIR(status.st_mode) ? "is a folder" : "is not a regular file");
  }
  size_ = status.st_size;
}

Input::~Input() { close(descriptor_); }

void Input::count_work(uint64_t bytes) {
  if (!fits(work_bytes_, bytes, kFreeWorkBytes + kWorkPerByte * size_)) {
    throw BadFile("expands to over 2 GiB and 100 times its size, which is the limit");
  }
  work_bytes_ += bytes;
}

Region Region::part(uint64_t offset, uint64_t size, std::string_view what) const {
  Region inner = *this;
  inner.start_ += std::min(offset, size_);
  inner.size_ = size;
  if (!fits(offset, size, size_)) inner.throw_damaged(std::string(what) + " is cut short");
  return inner;
}

void Region::read_into(char* into) const {
  input_->count_work(size_);
  for (uint64_t done = 0; done < size_;) {
    const ssize_t got =
        pread(input_->descriptor(), into + done, size_ - done, static_cast<off_t>(start_ + done));
    if (got < 0) throw BadFile(std::string("cannot be read: ") + std::strerror(errno));
    if (got == 0) throw BadFile("became shorter while it was read");
    done += got;
  }
}

Buffer Region::read() const {
  Buffer bytes(size_);
  read_into(bytes.data());
  return bytes;
}

std::string Region::head(uint64_t size) const {
  std::string bytes(std::min(size, size_), '\0');
  part(0, bytes.size(), "a part").read_into(bytes.data());
  return bytes;
}

uint64_t Region::skip_zeros(uint64_t offset) const {
  constexpr uint64_t kStep = 4096;
  for (; offset < size_; offset += kStep) {
    const size_t found = from(offset).head(kStep).find_first_not_of('\0');
    if (found != std::string::npos) return offset + found;
  }
  return size_;
}

void Region::search(std::span<const std::string_view> texts,
                    const std::function<void(std::string_view, uint64_t)>& found) const {
  constexpr uint64_t kStep = uint64_t{1} << 20;
  const size_t overlap = std::ranges::max(texts, {}, &std::string_view::size).size();
  for (uint64_t offset = 0; offset < size_; offset += kStep) {
    const std::string bytes = from(offset).head(kStep + overlap);
    std::vector<std::pair<size_t, std::string_view>> places;
    for (const std::string_view text : texts) {
      for (size_t at = bytes.find(text); at < kStep; at = bytes.find(text, at + 1)) {
        places.emplace_back(at, text);
      }
    }
    std::ranges::sort(places);
    for (const auto& [at, text] : places) found(text, offset + at);
  }
}

void Region::throw_damaged(std::string_view fault) const {
  throw Damaged(std::string(fault) + ", at byte " + std::to_string(start_));
}

}  // namespace gtime::binary
