#pragma once

#include <array>

#include "inject/remote_object.hpp"

namespace gtime::inject {

// A thread in another process that calls functions for this one. All of it throws Refusal.
class LoaderThread {
 public:
  static constexpr size_t kMaxTextBytes = 255;

  // Starts it, for which one of the program's threads is stopped briefly at a safe point.
  LoaderThread(RemoteProcess& process, RemoteObjects& objects);
  LoaderThread(const LoaderThread&) = delete;
  LoaderThread& operator=(const LoaderThread&) = delete;
  ~LoaderThread();

  uint64_t call(std::string_view glibc_function, std::array<uint64_t, 4> arguments = {});
  // Gives its address there, which holds it until the next.
  uintptr_t put_text(const std::string& text);
  // Once this has ended, a thread with the program's descriptors calls the function with a zero.
  void call_at_end(uintptr_t function) { last_function_ = function; }

 private:
  void await_earlier_thread() const;
  void start(uintptr_t code_address, const std::string& code);
  void post(uintptr_t function, std::array<uint64_t, 4> arguments) const;
  bool is_running() const;

  RemoteProcess& process_;
  RemoteObjects& objects_;
  uintptr_t mailbox_ = 0;
  uint64_t pid_there_ = 0;  // in its own namespace
  uintptr_t last_function_ = 0;
  bool is_in_call_ = false;
};

}  // namespace gtime::inject
