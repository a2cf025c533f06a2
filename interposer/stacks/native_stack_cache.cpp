#include "stacks/native_stack_cache.hpp"

#include "stacks/memory.hpp"

namespace gtime {
namespace {

constexpr uint32_t kMaxSteps = 128 * 1024;
constexpr size_t kMaxBranches = size_t{16} * 1024;
constexpr uint32_t kBaseStep = kMaxSteps;

// The end that the current stack leads to, or else the branch that is missing.
struct WalkEnd {
  bool is_known;
  uint32_t step;
  uintptr_t value;
};

template <class OnRead>
WalkEnd walk_steps(const StackWord* steps, const PairMap& branches, uintptr_t base,
                   const OnRead& on_read) {
  uint32_t step = kBaseStep;
  uintptr_t value = base;
  while (const std::optional<uint32_t> next = branches.find(step, value)) {
    for (step = *next;; ++step) {
      const StackWord& expected = steps[step];
      if (expected.slot == 0) return {true, step, expected.value};
      value = peek(expected.slot);
      on_read(expected.slot);
      if (value != expected.value) break;
    }
  }
  return {false, step, value};
}

}  // namespace

std::optional<NativeStackCache::Path> NativeStackCache::find(uintptr_t base) const {
  const WalkEnd end = walk_steps(steps_.data(), branches_, base, [](uintptr_t /*slot*/) {});
  if (!end.is_known) return std::nullopt;
  return Path{end.step, end.value != 0};
}

NativeStackCache::Path NativeStackCache::add(uintptr_t base, std::span<const StackWord> signature,
                                             bool may_run_python) {
  const WalkEnd end = walk_steps(steps_.data(), branches_, base, [&](uintptr_t slot) {
    if (!signature.empty() && signature.front().slot == slot) signature = signature.subspan(1);
  });
  if (end.is_known) return {end.step, end.value != 0};

  const auto first = static_cast<uint32_t>(steps_.size());
  // One at a time, so that the capacity stays a power of two and never passes the limit.
  for (const StackWord& add_frame : signature) steps_.push_back(add_frame);
  steps_.push_back({0, may_run_python ? 1U : 0U});
  branches_.set(end.step, end.value, first);
  return {static_cast<uint32_t>(steps_.size() - 1), may_run_python};
}

bool NativeStackCache::is_full() const {
  return steps_.size() + 2 * NativeStack::kMaxFrames >= kMaxSteps ||
         branches_.size() >= kMaxBranches;
}

}  // namespace gtime
