// The ways a process starts others, replaces itself and ends.

#include <dirent.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>

#include "support/gpu.hpp"
#include "support/scenario.hpp"

namespace gtime::programs {
namespace {

constexpr int kStatus = 7;
constexpr const char* kSelf = "/proc/self/exe";
constexpr const char* kChildCommand[] = {kSelf, "one_batch", "child", nullptr};

char* const* child_command() { return const_cast<char* const*>(kChildCommand); }

void await_child(pid_t child) {
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) != child || status != 0) fail("a child failed");
}

// NAME.
SCENARIO(one_batch) {
  use_primary_context();
  run_batch(arguments.at(0));
  std::printf("%s ran\n", arguments[0].c_str());
}

// The parent first uses the driver after its workers are done.
SCENARIO(forked_workers) {
  for (int worker = 0; worker < 2; ++worker) {
    const pid_t child = fork();
    if (child == 0) {
      one_batch({"worker"});
      _exit(0);
    }
    await_child(child);
  }
  one_batch({"parent"});
}

// The child inherits the counts and the exit handlers of a parent that has launched.
SCENARIO(fork_after_launches) {
  one_batch({"parent"});
  for (const bool runs_handlers : {false, true}) {
    const pid_t child = fork();
    if (child == 0) runs_handlers ? std::quick_exit(0) : _exit(0);
    await_child(child);
  }
  run_batch("parent");
}

SCENARIO(spawned_child) {
  one_batch({"parent"});
  pid_t child = -1;
  if (posix_spawn(&child, kSelf, nullptr, nullptr, child_command(), environ) != 0) fail("spawn");
  await_child(child);
  run_batch("parent");
}

// CALL: the exec function to use.
SCENARIO(replaced_image) {
  one_batch({"parent"});
  const std::string& call = arguments.at(0);
  char* const* command = child_command();
  if (call == "execv") execv(kSelf, command);
  if (call == "execve") execve(kSelf, command, environ);
  if (call == "execvp") execvp(kSelf, command);
  if (call == "execvpe") execvpe(kSelf, command, environ);
  if (call == "fexecve") fexecve(open(kSelf, O_RDONLY | O_CLOEXEC), command, environ);
  if (call == "execl") execl(kSelf, command[0], command[1], command[2], nullptr);
  if (call == "execlp") execlp(kSelf, command[0], command[1], command[2], nullptr);
  if (call == "execle") execle(kSelf, command[0], command[1], command[2], nullptr, environ);
  fail(call + " returned");
}

SCENARIO(failed_exec) {
  one_batch({"before"});
  execv("no such program", child_command());
  std::puts(std::strerror(errno));
  run_batch("after");
}

// CALL: exit, quick_exit, _exit or _Exit.
SCENARIO(exit_with_work_pending) {
  use_primary_context();
  launch(load_kernel("pending"), 10 * kMillisecond, nullptr, kBatchLaunches);
  const std::string& call = arguments.at(0);
  if (call == "quick_exit") std::quick_exit(kStatus);
  if (call == "_exit") _exit(kStatus);
  if (call == "_Exit") std::_Exit(kStatus);
  std::exit(kStatus);
}

SCENARIO(exit_with_endless_kernel) {
  one_batch({"work"});
  launch(load_kernel("endless"), kHour);
}

// A real driver may have shut down by now, so this says how many launches it took.
void launch_late(CUfunction function, const char* name) {
  int taken = 0;
  while (taken < kBatchLaunches && try_launch(function, kKernelNs) == CUDA_SUCCESS) ++taken;
  std::printf("%s %d\n", name, taken);
}

struct LaunchesWhenDestroyed {
  CUfunction function = nullptr;
  ~LaunchesWhenDestroyed() {
    if (function != nullptr) launch_late(function, "in_destructor");
  }
} static_object;

// Both were registered before the first launch, and so run after the shim's own exit handler.
SCENARIO(launches_during_exit) {
  use_primary_context();
  static CUfunction in_handler = load_kernel("in_handler");
  static_object.function = load_kernel("in_destructor");
  std::atexit([] { launch_late(in_handler, "in_handler"); });
  run_batch("in_main");
}

// Prints a number of launches that had returned before the exit began.
SCENARIO(exit_while_threads_launch) {
  constexpr int kMinLaunches = 2000;
  static std::atomic<int> launches = 0;
  CUcontext context = use_primary_context();
  CUfunction function = load_kernel("work");
  for (int i = 0; i < 3; ++i) {
    std::thread([=, stream = create_stream()] {
      CHECK(cuCtxSetCurrent(context));
      while (try_launch(function, kMicrosecond, stream) == CUDA_SUCCESS) ++launches;
    }).detach();
  }
  while (launches < kMinLaunches) sleep_ms(1);
  std::printf("%d\n", launches.load());
  std::exit(kStatus);
}

SCENARIO(main_thread_exits_first) {
  one_batch({"in_main"});
  std::thread([main_thread = pthread_self()] {
    pthread_join(main_thread, nullptr);
    one_batch({"in_survivor"});
  }).detach();
  pthread_exit(nullptr);
}

// ENDING: return, sigkill or exit_group.
SCENARIO(wait_then_end) {
  one_batch({"work"});
  wait_for_test();
  if (arguments.at(0) == "sigkill") raise(SIGKILL);
  if (arguments.at(0) == "exit_group") syscall(SYS_exit_group, kStatus);
}

// A thread of the shim that took this signal would end the process.
SCENARIO(signal_for_sigwait) {
  one_batch({"work"});
  sigset_t wanted;
  sigemptyset(&wanted);
  sigaddset(&wanted, SIGUSR1);
  pthread_sigmask(SIG_BLOCK, &wanted, nullptr);
  kill(getpid(), SIGUSR1);
  sleep_ms(20);
  int received = 0;
  sigwait(&wanted, &received);
  std::puts(received == SIGUSR1 ? "received" : "lost");
}

int count_entries(const char* path) {
  DIR* folder = opendir(path);
  if (folder == nullptr) fail(path);
  int entries = 0;
  while (const dirent* entry = readdir(folder)) entries += entry->d_name[0] != '.' ? 1 : 0;
  closedir(folder);
  return entries;
}

// Goes through the hooks that are not launches.
SCENARIO(no_launch) {
  use_primary_context();
  CUmodule module = load_module(spin_ptx("unused"));
  function_of(module, "unused");
  CHECK(cuModuleUnload(module));
  CHECK(cuCtxDestroy(create_context()));
  CHECK(cuDevicePrimaryCtxReset(0));
  CHECK(cuDevicePrimaryCtxRelease(0));
  std::printf("%d threads, %d files\n", count_entries("/proc/self/task"),
              count_entries("/proc/self/fd"));
}

}  // namespace
}  // namespace gtime::programs
