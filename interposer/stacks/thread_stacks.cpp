#include "stacks/thread_stacks.hpp"

#include <algorithm>

#include "base/guards.hpp"
#include "objects/linked_python.hpp"
#include "stacks/native_stack.hpp"

namespace gtime {
namespace {

// More than the table holds, since several fingerprints can lead to one stack.
constexpr size_t kMaxRememberedIds = size_t{4} * StackTable::kMaxStacks;

// About 1 MiB.
constexpr size_t kMaxKeptPaths = 1024;

// Makes the next unwinding look for Python again, and so learn its addresses.
constexpr LoadCounts kNeverCounted{0, UINT64_MAX};

// Charges its lifetime to the budget, and keeps errno meanwhile.
class UnwindScope {
 public:
  UnwindScope(UnwindBudget& budget, UnwindBudget::Clock::time_point start)
      : budget_(budget), start_(start) {}
  ~UnwindScope() { budget_.charge(start_, UnwindBudget::Clock::now()); }

 private:
  const ErrnoCancelGuard guard_;
  UnwindBudget& budget_;
  const UnwindBudget::Clock::time_point start_;
};

// A thread that is not inside the interpreter keeps away from it, since it may be unloaded.
bool may_run_python(const NativeStack& native, const PythonStack& python) {
  const auto is_python = [&](uintptr_t address) { return python.interpreter().contains(address); };
  return python.state() == PythonState::read &&
         (!native.is_complete || std::ranges::any_of(native.return_addresses, is_python));
}

}  // namespace

uint32_t ThreadStacks::identify() {
  // Volatile, since a tail call would give up this frame.
  const volatile uint32_t id = identify(reinterpret_cast<uintptr_t>(__builtin_frame_address(0)));
  return id;
}

uint32_t ThreadStacks::identify(uintptr_t base) {
  const auto path = is_stale_ ? std::nullopt : paths_.find(base);
  if (path) {
    if (const auto id = ids_.find(path->number, python_fingerprint(*path))) return *id;
  }
  const UnwindBudget::Clock::time_point now = UnwindBudget::Clock::now();
  if (!table_.budget().has_time(now)) return 0;
  const UnwindScope scope(table_.budget(), now);
  if (path && ids_.size() < kMaxRememberedIds) {
    if (const auto known = under_python_.find(path->number); known != under_python_.end())
      return intern(*path, known->second);
  }
  return unwind_and_intern(base);
}

uint32_t ThreadStacks::identify_safely(uintptr_t base) {
  return holds_pythons_lock() ? identify_briefly(base) : identify(base);
}

uint32_t ThreadStacks::identify_briefly(uintptr_t base) {
  constexpr uint32_t kNoNativePath = UINT32_MAX - 1;
  if (ids_.size() >= kMaxRememberedIds) forget_stacks();
  // Unwinding lists the libraries, and a thread that is doing so may be waiting for Python's lock.
  if (python() == nullptr && holds_pythons_lock()) {
    if (is_stale_.exchange(false)) forget_stacks();
    python_ = PythonStack::find_linked();
    load_counts_ = kNeverCounted;
    runs_python_ = python_.state() == PythonState::read;
  }
  const uint64_t fingerprint = python() != nullptr ? python_.fingerprint() : 0;
  if (fingerprint == 0) return holds_pythons_lock() ? 0 : identify(base);
  if (const auto id = ids_.find(kNoNativePath, fingerprint)) return *id;
  const UnwindBudget::Clock::time_point now = UnwindBudget::Clock::now();
  if (!table_.budget().has_time(now)) return 0;
  const UnwindScope scope(table_.budget(), now);
  const uint32_t id =
      table_.intern({.python = python_.frames(), .python_state = PythonState::read});
  ids_.set(kNoNativePath, fingerprint, id);
  return id;
}

uint32_t ThreadStacks::unwind_and_intern(uintptr_t base) {
  if (is_stale_.exchange(false) || paths_.is_full() || ids_.size() >= kMaxRememberedIds) {
    forget_stacks();
  }
  follow_loader();

  // Python's own frames tell the rest, and each of its modules adds ten native ones.
  const bool is_in_python = runs_python_ && python_.fingerprint() != 0;
  const NativeStack native =
      unwind_from(base, is_in_python ? python_.interpreter() : AddressRange());
  const NativeStackCache::Path path =
      paths_.add(base, native.signature, may_run_python(native, python_));
  RawStack raw{.native = modules_.locate(native.return_addresses), .python_state = python_.state()};
  table_.torch_symbols().name_frames(raw);
  if (path.may_run_python && under_python_.size() < kMaxKeptPaths) under_python_[path.number] = raw;
  return intern(path, std::move(raw));
}

uint32_t ThreadStacks::intern(const NativeStackCache::Path& path, RawStack raw) {
  if (path.may_run_python) raw.python = python_.frames();
  if (path.may_run_python && !raw.operators.empty()) {
    if (is_grad_enabled_ == nullptr) is_grad_enabled_ = find_grad_mode_query();
    raw.is_no_grad = is_no_grad();
  }
  runs_python_ = runs_python_ || !raw.python.empty();
  const uint32_t id = table_.intern(raw);
  ids_.set(path.number, python_fingerprint(path), id);
  return id;
}

// A stack that runs through a library loaded since the last one is new, so this is soon enough.
void ThreadStacks::follow_loader() {
  const LoadCounts counts = load_counts();
  const bool has_unloaded = counts.unloads != load_counts_.unloads;
  const bool may_have_gained_python =
      counts.loads != load_counts_.loads && python_.state() == PythonState::absent;
  load_counts_ = counts;
  if (has_unloaded) modules_ = {};
  if (!has_unloaded && !may_have_gained_python) return;
  python_ = PythonStack::find();
  runs_python_ = false;
  if (has_unloaded || python_.state() != PythonState::absent) forget_stacks();
}

void ThreadStacks::forget_stacks() {
  paths_ = {};
  under_python_.clear();
  ids_ = {};
  is_grad_enabled_ = nullptr;
}

uint64_t ThreadStacks::python_fingerprint(const NativeStackCache::Path& path) const {
  // One line may both train and evaluate.
  return path.may_run_python ? python_.fingerprint() + (is_no_grad() ? 1 : 0) : 0;
}

}  // namespace gtime
