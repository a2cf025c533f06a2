#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "record/schema/call_stack.hpp"
#include "stacks/raw_stack.hpp"
#include "stacks/torch_symbols.hpp"
#include "stacks/unwind_budget.hpp"

namespace gtime {

// Gives ids to a process's call stacks, and to their modules and Python frames. It keeps a
// definition only until the journal takes it, and after that a hash. Thread-safe.
class StackTable {
 public:
  static constexpr uint32_t kMaxStacks = 8192;
  // Of all the definitions that it ever hands out, as they lie in memory.
  static constexpr size_t kMaxBytes = size_t{8} << 20;

  struct NewDefinitions {
    std::vector<Module> modules;
    std::vector<PythonFrame> python_frames;
    std::vector<CallStack> stacks;
  };

  StackTable() : StackTable(UnwindBudget::kUsualReserve) {}
  explicit StackTable(UnwindBudget::Clock::duration reserve) : budget_(reserve) {}

  // 0 for a new stack once the table is full. Those that it has keep their ids.
  uint32_t intern(const RawStack& raw);
  // The definitions since the last call, in order of id. No part comes later than its stack.
  NewDefinitions take_new_definitions();
  // It has had to refuse a stack.
  bool is_full() const { return is_full_; }

  // One for all threads, since a program may start any number of them.
  UnwindBudget& budget() { return budget_; }
  TorchSymbols& torch_symbols() { return torch_symbols_; }

 private:
  // The ids of one kind of definition, by the hash of its content.
  struct Index {
    template <class Definition>
    uint32_t define(uint64_t hash, const Definition& definition, std::vector<Definition>& added);

    std::unordered_map<uint64_t, uint32_t> ids;
    uint32_t last_id = 0;
    size_t bytes = 0;
  };

  UnwindBudget budget_;
  TorchSymbols torch_symbols_;
  std::atomic<bool> is_full_ = false;
  std::mutex mutex_;
  Index modules_;
  Index python_frames_;
  Index stacks_;
  NewDefinitions new_;
};

}  // namespace gtime
