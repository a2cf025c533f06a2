#pragma once

namespace gtime {

// Makes fork() wait for as long as it lives. glibc leaves the lock of dl_iterate_phdr held in a
// child that was forked while another thread had it, and that child hangs at its next dlopen or
// exception.
class ForkDelay {
 public:
  ForkDelay();
  ForkDelay(const ForkDelay&) = delete;
  ForkDelay& operator=(const ForkDelay&) = delete;
  ~ForkDelay();
};

}  // namespace gtime
