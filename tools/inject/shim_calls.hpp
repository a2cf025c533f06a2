#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include <array>

#include "os/descriptors.hpp"

namespace gtime::inject {

struct SystemCall {
  int number;
  const char* name;
};

#define GTIME_CALL(name) \
  SystemCall { SYS_##name, #name }
// Those of the loader's thread and the shim, beyond what any program with threads makes. None
// does harm with an argument of -1.
inline constexpr std::array kShimCalls = {SystemCall{kCloseRange, "close_range"},
                                          GTIME_CALL(unshare),
                                          GTIME_CALL(memfd_create),
                                          GTIME_CALL(fallocate),
                                          GTIME_CALL(ftruncate),
                                          GTIME_CALL(fcntl),
                                          GTIME_CALL(pread64),
                                          GTIME_CALL(pwritev),
                                          GTIME_CALL(openat),
                                          GTIME_CALL(getdents64),
#ifdef SYS_readlink
                                          GTIME_CALL(readlink),
#endif
                                          GTIME_CALL(madvise),
                                          GTIME_CALL(msync),
                                          GTIME_CALL(membarrier),
                                          GTIME_CALL(prctl),
                                          GTIME_CALL(uname),
                                          GTIME_CALL(pipe2),
                                          GTIME_CALL(nanosleep),
                                          GTIME_CALL(sched_yield),
                                          GTIME_CALL(rt_sigpending),
                                          GTIME_CALL(getrandom)};
#undef GTIME_CALL

// So that a seccomp filter which this process shares with the program kills it in its place.
inline void try_shim_calls() {
  for (const SystemCall& call : kShimCalls) syscall(call.number, -1L, 0L, 0L, 0L, 0L, 0L);
}

}  // namespace gtime::inject
