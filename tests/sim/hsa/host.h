#pragma once

#include <pthread.h>

#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>

// What the simulator needs of the operating system.
namespace gtime::sim::hsa {

constexpr int64_t kNsPerSecond = 1'000'000'000;
constexpr int64_t kNever = INT64_MAX;

// The devices' clock too. The runtime mixes the two freely, so they cannot differ.
inline int64_t now_ns() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * kNsPerSecond + time.tv_nsec;
}

inline void nap(int64_t duration_ns) {
  const timespec duration{duration_ns / kNsPerSecond, duration_ns % kNsPerSecond};
  nanosleep(&duration, nullptr);
}

[[noreturn]] inline void die(const char* problem, const char* detail) {
  std::fprintf(stderr, "simulated GPU: %s '%s'\n", problem, detail);
  std::abort();
}

// The thread runs until the process ends, and takes none of the program's POSIX signals.
inline void start_thread(const char* name, void* (*body)(void*), void* argument) {
  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  pthread_t thread{};
  if (pthread_create(&thread, nullptr, body, argument) != 0) die("cannot start thread", name);
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  pthread_setname_np(thread, name);
  pthread_detach(thread);
}

}  // namespace gtime::sim::hsa
