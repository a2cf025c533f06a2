// What a program can do to its own process between launches.

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <thread>

#include "support/gpu.hpp"
#include "support/scenario.hpp"

namespace gtime::programs {
namespace {

// As a daemon does. Its own file then gets a number that the shim may have used.
SCENARIO(closes_descriptors_and_moves) {
  constexpr int kMaxDescriptors = 1024;
  use_primary_context();
  run_batch("work");
  wait_for_test();
  for (int descriptor = STDERR_FILENO; descriptor < kMaxDescriptors; ++descriptor)
    close(descriptor);
  if (open("own", O_WRONLY | O_CREAT, 0600) != STDERR_FILENO || chdir("/") != 0) fail("open");
  run_batch("work");
}

// As setproctitle does. Its first argument is the title.
SCENARIO(retitled) {
  size_t bytes = std::strlen(program_invocation_name) + 1 + sizeof "retitled";
  for (const std::string& argument : arguments) bytes += argument.size() + 1;
  std::strncpy(program_invocation_name, arguments.at(0).c_str(), bytes);
  use_primary_context();
  run_batch("work");
}

SCENARIO(forks_while_threads_launch) {
  constexpr int kForks = 20;
  CUcontext context = use_primary_context();
  CUfunction function = load_kernel("work");
  std::atomic<int> launches = 0;
  {
    const auto launch_on = [&](const std::stop_token& stop) {
      CHECK(cuCtxSetCurrent(context));
      for (CUstream stream = create_stream(); !stop.stop_requested(); ++launches)
        launch(function, 0, stream);
    };
    const std::array threads = {std::jthread(launch_on), std::jthread(launch_on)};
    for (int i = 0; i < kForks; ++i) {
      const pid_t child = fork();
      // The driver refuses this launch, but only after the shim has seen it.
      if (child == 0) _exit(try_launch(function, 0) == CUDA_SUCCESS ? 1 : 0);
      int status = 0;
      if (waitpid(child, &status, 0) != child || status != 0) fail("a child failed");
      sleep_ms(1);
    }
  }
  CHECK(cuCtxSynchronize());
  std::printf("%d\n", launches.load());
}

// Prints the time after each batch has finished, until it is killed.
SCENARIO(endless_batches) {
  use_primary_context();
  for (CUfunction function = load_kernel("work");; sleep_ms(2)) {
    launch_batch(function);
    CHECK(cuCtxSynchronize());
    std::printf("%ld\n", monotonic_ns());
    std::fflush(stdout);
  }
}

}  // namespace
}  // namespace gtime::programs
