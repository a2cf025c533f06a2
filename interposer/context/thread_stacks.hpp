#pragma once

#include <atomic>
#include <cstdint>

#include "context/known_paths.hpp"
#include "context/module_map.hpp"
#include "context/pair_map.hpp"
#include "context/python_stack.hpp"
#include "context/stack_book.hpp"
#include "objects/loaded_object.hpp"

namespace gtime {

// Tells which stack a launching thread has. One that it has had before costs no lock, allocation
// or system call. A new one is unwound, if the book's allowance has time for that.
class ThreadStacks {
 public:
  explicit ThreadStacks(StackBook& book) : book_(book) {}

  // The id of the calling thread's stack, or 0 if it is new and there is no time or no room for
  // it. Keeps errno and dlerror's state, and is no cancellation point. Throws only std::bad_alloc.
  // For one thread at a time, and not reentrant.
  [[gnu::noinline]] uint32_t identify();

  // A library was unloaded, so addresses may mean something else. Any thread may call this.
  void forget() noexcept { is_stale_ = true; }

 private:
  uint32_t learn(uintptr_t base);
  void follow_loader();
  void forget_stacks();
  uint64_t python_fingerprint(const KnownPaths::Path& path) const;

  StackBook& book_;
  std::atomic<bool> is_stale_ = false;
  KnownPaths paths_;
  PairMap ids_;  // by native path and Python fingerprint
  PythonStack python_;
  ModuleMap modules_;
  LoadCounts load_counts_;  // when those two were last right
};

}  // namespace gtime
