#include "ranges/open_ranges.hpp"

#include <pthread.h>

#include <algorithm>
#include <cerrno>
#include <iterator>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <utility>

#include "base/cpu.hpp"
#include "ranges/origin_changes.hpp"

namespace gtime {
namespace {

// Past it the oldest goes, which the program has most likely forgotten to end.
constexpr size_t kMaxStarted = 1024;
constinit std::atomic<bool> ended_an_open_range = false;
constexpr uint64_t kStartedBit = uint64_t{1} << 63;

constinit std::atomic<uint64_t> starts = 0;
constinit std::atomic<bool> lost_a_label = false;

// Cuts between characters.
void assign_within_limit(std::string& to, std::string_view text) {
  size_t size = std::min(text.size(), kMaxLabelBytes);
  while (size > 0 && size < text.size() && (text[size] & 0xC0) == 0x80) --size;
  to.assign(text, 0, size);
}

void begin_range(OpenRange& range, RangeLabel label) {
  assign_within_limit(range.domain, label.domain);
  assign_within_limit(range.text, label.text);
  range.began_ticks = read_ticks();
}

class PushedRanges {
 public:
  int push(RangeScope scope, RangeLabel label) {
    const int depth = depth_in(scope);
    if (size_ == kMaxRangeDepth || too_deep_.contains(scope)) {
      ++too_deep_[scope];
      return depth;
    }
    if (size_ == slots_.size()) slots_.emplace_back();
    OpenRange& range = slots_[size_];
    begin_range(range, label);
    range.serial = ++pushes_;
    range.starts_before = starts.load(std::memory_order_relaxed);
    range.scope = scope;
    ++size_;
    return depth;
  }

  int pop(RangeScope scope) {
    if (const auto deep = too_deep_.find(scope); deep != too_deep_.end()) {
      if (--deep->second == 0) too_deep_.erase(deep);
      return depth_in(scope);
    }
    for (size_t i = size_; i-- > 0;) {
      if (slots_[i].scope != scope) continue;
      if (auto* notify = on_range_end.load(kRelaxed)) notify(slots_[i]);
      for (--size_; i < size_; ++i) std::swap(slots_[i], slots_[i + 1]);
      return depth_in(scope);
    }
    return -1;
  }

  std::span<const OpenRange> open() const { return {slots_.data(), size_}; }

 private:
  int depth_in(RangeScope scope) const {
    const auto deep = too_deep_.find(scope);
    const int64_t depth = std::ranges::count(open(), scope, &OpenRange::scope) +
                          (deep != too_deep_.end() ? deep->second : 0);
    return static_cast<int>(std::min<int64_t>(depth, INT32_MAX));
  }

  std::vector<OpenRange> slots_;  // those past `size_` keep their memory for the next push
  size_t size_ = 0;
  std::map<RangeScope, int64_t> too_deep_;
  uint64_t pushes_ = 0;
};

constinit thread_local PushedRanges* pushed = nullptr;

// A key rather than a thread_local destructor, whose registration takes the dynamic loader's lock.
PushedRanges& this_threads_pushed() {
  if (pushed != nullptr) return *pushed;
  static const std::optional<pthread_key_t> key = []() -> std::optional<pthread_key_t> {
    pthread_key_t created{};
    const auto at_exit = [](void*) { delete std::exchange(pushed, nullptr); };
    return pthread_key_create(&created, at_exit) == 0 ? std::optional(created) : std::nullopt;
  }();
  pushed = new PushedRanges;
  if (key) pthread_setspecific(*key, pushed);
  return *pushed;
}

// Unlike a thread's id or address, it is never reused.
uint64_t this_threads_serial() {
  static constinit thread_local uint64_t serial = 0;
  if (serial == 0) serial = new_range_id();
  return serial;
}

struct StartedRange {
  OpenRange range;
  uint64_t id = 0;
  uint64_t thread = 0;
  RangeReach reach = RangeReach::own_thread;
};

constinit std::mutex started_mutex;

// Never destroyed: the program's own destructors may still end a range.
std::vector<StartedRange>& started_ranges() {
  static std::vector<StartedRange>& once = []() -> auto& {
    const auto unlock = [] { started_mutex.unlock(); };
    pthread_atfork([] { started_mutex.lock(); }, unlock, unlock);
    return *new std::vector<StartedRange>;
  }
  ();
  return once;
}

std::vector<OpenRange> started_for_this_thread() {
  const std::vector<StartedRange>& all = started_ranges();
  const std::lock_guard lock(started_mutex);
  const auto is_own = [thread = this_threads_serial()](const StartedRange& each) {
    return each.thread == thread;
  };
  const auto is_shared = [](const StartedRange& each) {
    return each.reach == RangeReach::other_threads_too;
  };
  const bool has_own = std::ranges::any_of(
      all, [&](const StartedRange& each) { return is_own(each) && is_shared(each); });
  std::vector<OpenRange> ranges;
  for (auto each = all.rbegin(); each != all.rend() && ranges.size() < kMaxRangeDepth; ++each) {
    // Those with one label, such as a server's requests, stand side by side and not in one another.
    const auto is_alike = [&](const OpenRange& other) {
      return other.text == each->range.text && other.domain == each->range.domain;
    };
    const bool labels_it = is_own(*each) || (!has_own && is_shared(*each));
    if (labels_it && std::ranges::none_of(ranges, is_alike)) ranges.push_back(each->range);
  }
  std::ranges::reverse(ranges);
  return ranges;
}

// Without memory, the range is lost and the program goes on.
template <class Work>
void attempt(const Work& work) noexcept {
  const int program_errno = errno;
  try {
    work();
  } catch (const std::bad_alloc&) {
  }
  errno = program_errno;
}

}  // namespace

int push_range(RangeScope scope, RangeLabel label) noexcept {
  int depth = -1;
  attempt([&] { depth = this_threads_pushed().push(scope, label); });
  OriginChanges::note_on_thread();
  return depth;
}

int pop_range(RangeScope scope) noexcept {
  OriginChanges::note_on_thread();
  return pushed != nullptr ? pushed->pop(scope) : -1;
}

uint64_t new_range_id() noexcept {
  static constinit std::atomic<uint64_t> last = 0;
  return ++last;
}

void start_range(RangeScope scope, uint64_t id, RangeLabel label, RangeReach reach) noexcept {
  attempt([&] {
    StartedRange fresh{{.scope = scope}, id, this_threads_serial(), reach};
    begin_range(fresh.range, label);
    std::vector<StartedRange>& all = started_ranges();
    const std::lock_guard lock(started_mutex);
    fresh.range.starts_before = starts++;
    fresh.range.serial = kStartedBit | fresh.range.starts_before;
    if (all.size() == kMaxStarted) {
      all.erase(all.begin());
      ended_an_open_range = true;
    }
    all.push_back(std::move(fresh));
  });
  OriginChanges::note_in_process();
}

void end_range(RangeScope scope, uint64_t id) noexcept {
  attempt([&] {
    std::vector<StartedRange>& all = started_ranges();
    const auto find = [&] {
      return std::find_if(all.rbegin(), all.rend(), [&](const StartedRange& each) {
        return each.id == id && each.range.scope == scope;
      });
    };
    std::unique_lock lock(started_mutex);
    auto* notify = on_range_end.load(kRelaxed);
    if (const auto found = find(); notify != nullptr && found != all.rend()) {
      const OpenRange range = found->range;
      lock.unlock();
      notify(range);
      lock.lock();
    }
    if (const auto found = find(); found != all.rend()) all.erase(std::next(found).base());
  });
  OriginChanges::note_in_process();
}

void note_lost_label() noexcept { lost_a_label = true; }

bool has_ended_an_open_range() noexcept { return ended_an_open_range; }

bool has_lost_a_label() noexcept { return lost_a_label; }

const std::vector<const OpenRange*>& RangeView::open() {
  if (const uint64_t changes = OriginChanges::of_process(); changes != seen_changes_) {
    started_ = started_for_this_thread();
    seen_changes_ = changes;
  }
  open_.clear();
  auto started = started_.begin();
  for (const OpenRange& range : pushed != nullptr ? pushed->open() : std::span<OpenRange>()) {
    for (; started != started_.end() && started->starts_before < range.starts_before; ++started) {
      open_.push_back(&*started);
    }
    open_.push_back(&range);
  }
  for (; started != started_.end(); ++started) open_.push_back(&*started);
  return open_;
}

}  // namespace gtime
