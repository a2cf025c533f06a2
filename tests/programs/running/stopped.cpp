// Jobs that would notice if one of their threads were stopped or diverted without care. Each prints
// "ready", goes on until stdin ends, and fails at the first thing that is wrong.

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <functional>
#include <map>
#include <thread>

#include "support/gpu.hpp"
#include "support/scenario.hpp"

namespace gtime::programs {
namespace {

constexpr int64_t kMs = 1'000'000;

void say_ready() {
  std::puts("ready");
  std::fflush(stdout);
}

bool has_stdin_ended() {
  pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
  return poll(&input, 1, 0) > 0;
}

timespec time_in(int ms) { return {ms / 1000, ms % 1000 * kMs}; }

// Each waits that long for nothing, and tells whether it ended as it should.
const std::map<std::string, std::function<bool(int)>>& waits() {
  static const std::map<std::string, std::function<bool(int)>> all = {
      {"poll", [](int ms) { return poll(nullptr, 0, ms) == 0; }},
      {"nanosleep",
       [](int ms) {
         const timespec time = time_in(ms);
         return nanosleep(&time, nullptr) == 0;
       }},
      {"pselect",
       [](int ms) {
         const timespec time = time_in(ms);
         sigset_t none{};
         return pselect(0, nullptr, nullptr, nullptr, &time, &none) == 0;
       }},
      {"epoll_wait",
       [](int ms) {
         static const int set = epoll_create1(0);
         epoll_event event{};
         return epoll_wait(set, &event, 1, ms) == 0;
       }},
      {"sigtimedwait",
       [](int ms) {
         const timespec time = time_in(ms);
         sigset_t none{};
         return sigtimedwait(&none, nullptr, &time) < 0 && errno == EAGAIN;
       }},
      {"recv",
       [](int ms) {
         static const std::array<int, 2> ends = [] {
           std::array<int, 2> made{};
           socketpair(AF_UNIX, SOCK_STREAM, 0, made.data());
           return made;
         }();
         const timeval time{ms / 1000, ms % 1000 * 1000L};
         setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &time, sizeof time);
         char byte = 0;
         return recv(ends[0], &byte, 1, 0) < 0 && errno == EAGAIN;
       }},
      {"sem_timedwait", [](int ms) {
         sem_t never;
         sem_init(&never, 0, 0);
         timespec until{};
         clock_gettime(CLOCK_REALTIME, &until);
         const int64_t ns = until.tv_nsec + ms * kMs;
         until = {until.tv_sec + ns / (1000 * kMs), ns % (1000 * kMs)};
         return sem_timedwait(&never, &until) < 0 && errno == ETIMEDOUT;
       }}};
  return all;
}

void wait_in(const std::string& call, int ms) {
  sigset_t before{};
  sigset_t after{};
  pthread_sigmask(SIG_SETMASK, nullptr, &before);
  const int64_t began_ns = monotonic_ns();
  if (!waits().at(call)(ms)) fail(call + " failed: " + std::strerror(errno));
  // A socket's timeout is counted in ticks.
  if (monotonic_ns() - began_ns < (ms - 10) * kMs) fail(call + " ended early");
  pthread_sigmask(SIG_SETMASK, nullptr, &after);
  if (std::memcmp(&before, &after, sizeof(uint64_t)) != 0) fail("the signal mask changed");
}

// Keeps many registers, the flags, the red zone and errno in use, and calls nothing.
[[gnu::noinline]] double compute() {
  std::array<double, 12> values{};
  uint64_t state = 1;
  errno = EDOM;
  for (int i = 0; i < 200'000; ++i) {
    state = state * 6364136223846793005U + 1;
    for (size_t at = 0; at < values.size(); ++at)
      values[at] += (state >> (63 - at) & 1) != 0 ? 1.25 : -0.999 * static_cast<double>(at);
  }
  double sum = *static_cast<volatile int*>(&errno);
  for (const double value : values) sum = sum * 1.5 + value;
  return sum;
}

void check_computation() {
  static const double expected = compute();
  if (compute() != expected) fail("a computation went wrong");
}

void churn_memory() {
  std::vector<std::string> texts;
  for (size_t size = 1; size < 100'000; size += size / 8 + 1) texts.emplace_back(size, 'x');
  for (const std::string& text : texts) {
    if (text.find_first_not_of('x') != std::string::npos) fail("the heap is damaged");
  }
}

// Its one thread waits in the call that is named, and launches in between.
SCENARIO(waits_in) {
  use_primary_context();
  CUfunction kernel = load_kernel("work");
  say_ready();
  while (!has_stdin_ended()) {
    wait_in(arguments.at(0), 300);
    launch(kernel, kKernelNs);
  }
}

// Its one thread never waits. With an argument, it is mostly within malloc.
SCENARIO(computes) {
  use_primary_context();
  CUfunction kernel = load_kernel("work");
  say_ready();
  while (!has_stdin_ended()) {
    arguments.empty() ? check_computation() : churn_memory();
    launch(kernel, 1000);
  }
}

SCENARIO(waits_in_a_signal_handler) {
  use_primary_context();
  std::signal(SIGUSR1, [](int) {
    say_ready();
    char byte = 0;
    if (read(STDIN_FILENO, &byte, 1) < 0) fail("read failed");
  });
  std::raise(SIGUSR1);
}

// Only a signal ends its wait, which must then fail.
SCENARIO(waits_for_a_signal) {
  use_primary_context();
  struct sigaction action {};
  action.sa_handler = [](int) {};
  sigaction(SIGUSR1, &action, nullptr);
  say_ready();
  char byte = 0;
  if (read(STDIN_FILENO, &byte, 1) >= 0 || errno != EINTR) fail("the signal did not interrupt");
}

// Sends that signal to the process as soon as its status has this text.
SCENARIO(signals_at) {
  const std::string file = "/proc/" + arguments.at(0) + "/status";
  say_ready();
  for (std::string status; status.find(arguments.at(1)) == std::string::npos && !has_stdin_ended();)
    std::getline(std::ifstream(file), status, '\0');
  kill(std::stoi(arguments.at(0)), SIGUSR1);
}

// Runs the rest of its arguments under a filter that does the first, kill or refuse, for
// membarrier.
SCENARIO(filtered) {
  const uint32_t action =
      arguments.at(0) == "kill" ? SECCOMP_RET_KILL_PROCESS : SECCOMP_RET_ERRNO | EPERM;
  std::array<sock_filter, 4> steps = {
      {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
       BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_membarrier, 0, 1), BPF_STMT(BPF_RET | BPF_K, action),
       BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
  const sock_fprog filter{steps.size(), steps.data()};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0)
    fail("seccomp");
  std::vector<char*> words;
  for (size_t at = 1; at < arguments.size(); ++at)
    words.push_back(const_cast<char*>(arguments[at].c_str()));
  words.push_back(nullptr);
  execv(words[0], words.data());
  fail("exec");
}

// Its main thread ends, and another goes on.
SCENARIO(outlives_main) {
  CUcontext context = use_primary_context();
  std::thread([context, kernel = load_kernel("work")] {
    CHECK(cuCtxSetCurrent(context));
    say_ready();
    for (; !has_stdin_ended(); sleep_ms(10)) launch(kernel, kKernelNs);
    std::exit(0);
  }).detach();
  syscall(SYS_exit, 0);
}

// As a debugger does, to the process that is named.
SCENARIO(traces) {
  if (ptrace(PTRACE_SEIZE, std::stoi(arguments.at(0)), nullptr, nullptr) != 0)
    fail("ptrace failed");
  say_ready();
  wait_for_test();
}

// Threads that launch, compute, allocate and wait in every way.
SCENARIO(busy) {
  CUcontext context = use_primary_context();
  CUfunction kernel = load_kernel("work");
  std::atomic<bool> ends = false;
  std::vector<std::jthread> threads;
  const auto repeat = [&](const std::function<void()>& work) {
    threads.emplace_back([&, work] {
      CHECK(cuCtxSetCurrent(context));
      while (!ends) work();
    });
  };
  for (const auto& entry : waits()) {
    // So that it has its descriptors by the time that it is ready.
    wait_in(entry.first, 1);
    repeat([&] { wait_in(entry.first, 30); });
  }
  for (int i = 0; i < 3; ++i) {
    repeat([&, stream = create_stream()] {
      launch(kernel, kKernelNs / 10, stream, 8);
      CHECK(cuStreamSynchronize(stream));
      sleep_ms(1);
    });
  }
  repeat([] {
    check_computation();
    churn_memory();
    sleep_ms(2);
  });
  say_ready();
  wait_for_test();
  ends = true;
}

}  // namespace
}  // namespace gtime::programs
