#pragma once

// Finds where a thread of another process may call pthread_create: it must hold none of the locks
// of glibc, the loader or an allocator, and must not be within a signal handler, which could have
// interrupted those.

#include <array>

#include "inject/remote_object.hpp"
#include "inject/stopped_thread.hpp"

namespace gtime::inject {

class SafePoints {
 public:
  SafePoints(const RemoteProcess& process, RemoteObjects& objects);

  // The threads that are worth a stop now, those first that would notice it least. It stops none.
  std::vector<pid_t> candidates() const;

  enum class Verdict { safe, unsafe, needs_tables };
  // Unless it `may_read_tables`, which is too slow for a thread that is stopped. With that, the
  // stack may have changed since, and it serves only to have them ready.
  Verdict judge(const user_regs_struct& registers, bool is_blocked, bool may_read_tables);

 private:
  struct Call {
    int64_t number;
    std::array<uint64_t, 4> arguments;
    uintptr_t address;
  };
  bool is_plain_wait(const Call& call) const;
  bool is_allocator(const RemoteObject& object);
  bool has_stack_room(uintptr_t stack_pointer) const;

  const RemoteProcess& process_;
  RemoteObjects& objects_;
  RemoteObject::Symbol syscall_;
  std::map<const RemoteObject*, bool> allocators_;
};

}  // namespace gtime::inject
