#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "context/sighting.hpp"
#include "context/unwind_allowance.hpp"
#include "record/schema/call_stack.hpp"

namespace gtime {

// Gives ids to the stacks of one process image, and to their parts. It keeps a definition only
// until that is taken, and after that a hash. Thread-safe.
class StackBook {
 public:
  static constexpr uint32_t kMaxStacks = 8192;
  // Of all the definitions that it ever hands out, as they lie in memory.
  static constexpr size_t kMaxBytes = size_t{8} << 20;

  struct News {
    std::vector<Module> modules;
    std::vector<PythonFrame> python_frames;
    std::vector<CallStack> stacks;
  };

  StackBook() : StackBook(UnwindAllowance::kUsualReserve) {}
  explicit StackBook(UnwindAllowance::Clock::duration reserve) : allowance_(reserve) {}

  // 0 for a new stack once the book is full. Those that it has keep their ids.
  uint32_t intern(const Sighting& sighting);
  // The definitions since the last call, in order of id. No part comes later than its stack.
  News take_news();
  // It has had to refuse a stack.
  bool is_full() const { return is_full_; }

  // One for all threads, since a program may start any number of them.
  UnwindAllowance& allowance() { return allowance_; }

 private:
  // The ids of one kind of definition, by the hash of its content.
  struct Index {
    template <class Definition>
    uint32_t define(uint64_t hash, const Definition& definition, std::vector<Definition>& news);

    std::unordered_map<uint64_t, uint32_t> ids;
    uint32_t last_id = 0;
    size_t bytes = 0;
  };

  UnwindAllowance allowance_;
  std::atomic<bool> is_full_ = false;
  std::mutex mutex_;
  Index modules_;
  Index python_frames_;
  Index stacks_;
  News news_;
};

}  // namespace gtime
