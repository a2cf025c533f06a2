#pragma once

#include <atomic>
#include <cstdint>
#include <unordered_map>

#include "objects/loaded_object.hpp"
#include "stacks/module_map.hpp"
#include "stacks/native_stack_cache.hpp"
#include "stacks/pair_map.hpp"
#include "stacks/python_stack.hpp"
#include "stacks/stack_table.hpp"

namespace gtime {

// Gives the id of a launching thread's call stack. One that it has had before costs
// no lock, allocation or system call. A new one is read, if the UnwindBudget has time for that.
class ThreadStacks {
 public:
  explicit ThreadStacks(StackTable& table) : table_(table) {}

  // The id of the calling thread's stack, or 0 if it is new and there is no time or no room for
  // it. Keeps errno and dlerror's state, and is no cancellation point. Throws only std::bad_alloc.
  // For one thread at a time, and not reentrant. `base` is as for unwind_from: a hook's own frame
  // makes a stack the same whichever way through the shim led here.
  uint32_t identify(uintptr_t base);
  // From its caller outwards.
  [[gnu::noinline]] uint32_t identify();
  // The same with only Python's frames, where it has any. That needs no unwinding.
  uint32_t identify_briefly(uintptr_t base);
  // The first of those, unless the thread holds Python's lock.
  uint32_t identify_safely(uintptr_t base);
  // Null until the thread has been found inside an interpreter whose frames can be read.
  const PythonStack* python() const { return runs_python_ && !is_stale_ ? &python_ : nullptr; }

  // A library was unloaded, so addresses may mean something else. Any thread may call this.
  void forget() noexcept { is_stale_ = true; }

 private:
  uint32_t unwind_and_intern(uintptr_t base);
  // Adds Python's frames to the native ones.
  uint32_t intern(const NativeStackCache::Path& path, RawStack raw);
  void follow_loader();
  void forget_stacks();
  bool is_no_grad() const { return is_grad_enabled_ != nullptr && !is_grad_enabled_(); }
  uint64_t python_fingerprint(const NativeStackCache::Path& path) const;

  StackTable& table_;
  std::atomic<bool> is_stale_ = false;
  bool runs_python_ = false;
  NativeStackCache paths_;
  PairMap ids_;  // by native path and Python fingerprint
  // The native frames of each path, so that another caller in Python needs no unwinding.
  std::unordered_map<uint32_t, RawStack> under_python_;
  PythonStack python_;
  // Null until the thread has run an operator, so that asking allocates no thread-local storage.
  GradModeQuery is_grad_enabled_ = nullptr;
  ModuleMap modules_;
  LoadCounts load_counts_;  // when those two were last right
};

}  // namespace gtime
