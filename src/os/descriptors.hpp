#pragma once

// Owns descriptors, and keeps gtime's apart from the program's.

#include <array>
#include <functional>
#include <initializer_list>
#include <utility>

namespace gtime {

// Of Linux 5.9, which the headers of glibc 2.28 predate. The number is that of every architecture.
inline constexpr long kCloseRange = 436;
inline constexpr unsigned kCloseRangeUnshare = 1U << 1;

class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  explicit operator bool() const { return number_ >= 0; }
  int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }

 private:
  int number_;
};

// Takes those of 0, 1 and 2 that are closed, so that no file gets what is meant for them. They
// still fail reads and writes, and are closed after an exec.
class StandardDescriptorGuard {
 public:
  StandardDescriptorGuard();
  StandardDescriptorGuard(const StandardDescriptorGuard&) = delete;
  StandardDescriptorGuard& operator=(const StandardDescriptorGuard&) = delete;
  ~StandardDescriptorGuard();

 private:
  std::array<bool, 3> is_taken_{};
};

// Gives the calling thread a descriptor table of its own, in which only those below `first_closed`
// are open. The process keeps its POSIX locks, which belong to the table that took them. False if
// the system refuses, as a seccomp filter may.
bool unshare_descriptors(int first_closed) noexcept;

// Closes those from `first` up, in the calling thread's table.
void close_descriptors_except(std::initializer_list<int> kept, int first = 0) noexcept;
void close_descriptors_if(const std::function<bool(int)>& is_unwanted, int first = 0) noexcept;

}  // namespace gtime
