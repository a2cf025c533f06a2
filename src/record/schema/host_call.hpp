#pragma once

// What the host did, as a run stores it: the trace of its calls, and their totals.

#include <algorithm>
#include <cstdint>
#include <map>
#include <string_view>

namespace gtime {

// The numbers are stored: add at the end only.
enum class CallKind : uint8_t {
  launch,         // of a kernel or a graph, or a copy or a memset that returns at once
  blocking_copy,  // whose call may wait for it
  stream_synchronize,
  event_synchronize,
  device_synchronize,
  allocate,
  free,
  allocate_pinned,  // or register
  free_pinned,
  range,     // one visit, from its push or start to its end
  sample,    // where a Python thread was, between two calls
  own_work,  // gtime's, on the program's thread
  untraced,  // calls are missing here: timing was off, or a buffer was full
  overhead,  // no call: its duration is what gtime has cost the program since the last of these
};

constexpr bool is_launch(CallKind kind) { return kind <= CallKind::blocking_copy; }
constexpr bool is_synchronize(CallKind kind) {
  return kind >= CallKind::stream_synchronize && kind <= CallKind::device_synchronize;
}
constexpr bool is_allocation(CallKind kind) {
  return kind >= CallKind::allocate && kind <= CallKind::free_pinned;
}
constexpr bool is_blocking(CallKind kind) {
  return kind == CallKind::blocking_copy || is_synchronize(kind) || is_allocation(kind);
}
// As reports show it.
constexpr std::string_view key_of(CallKind kind) {
  constexpr std::string_view kKeys[] = {
      "launch",   "blocking_copy", "stream_synchronize", "event_synchronize", "device_synchronize",
      "allocate", "free",          "allocate_pinned",    "free_pinned",       "range",
      "sample",   "own_work",      "untraced",           "overhead"};
  return kKeys[static_cast<size_t>(kind)];
}

struct HostCall {
  int64_t start_ns = 0;     // CLOCK_MONOTONIC
  int64_t duration_ns = 0;  // 0 for `launch`, whose call is not timed
  int32_t thread = 0;
  uint32_t id = 0;      // of a launch's row, or of a range
  uint16_t stream = 0;  // of a launch
  uint16_t stack = 0;   // 0 if none was taken
  CallKind kind = CallKind::launch;
  // Of a launch: a hash of its stack pointer. It is free, and tells most of a row's callers apart.
  uint8_t depth = 0;

  int64_t end_ns() const { return start_ns + duration_ns; }
  // Makes it stand for the calls that were dropped, from itself to `last`.
  void become_untraced_until(const HostCall& last) {
    *this = {start_ns, std::max(end_ns(), last.end_ns()) - start_ns, thread};
    kind = CallKind::untraced;
  }
  bool operator==(const HostCall&) const = default;
};

// The blocking calls of one kind from one stack, or the visits of one range.
struct CallTotal {
  uint64_t calls = 0;
  uint64_t total_ns = 0;
  uint64_t max_ns = 0;

  void merge(const CallTotal& other) {
    calls += other.calls;
    total_ns += other.total_ns;
    max_ns = std::max(max_ns, other.max_ns);
  }
};

struct CallTotals {
  std::map<CallKind, std::map<uint32_t, CallTotal>> by_kind;  // and by the id of the stack or range

  // Takes any call, and counts those that have totals.
  void add(const HostCall& call) {
    if (!is_blocking(call.kind) && call.kind != CallKind::range) return;
    const auto ns = static_cast<uint64_t>(call.duration_ns);
    by_kind[call.kind][call.kind == CallKind::range ? call.id : call.stack].merge({1, ns, ns});
  }
  void merge(const CallTotals& other) {
    for (const auto& [kind, totals] : other.by_kind) {
      for (const auto& [id, total] : totals) by_kind[kind][id].merge(total);
    }
  }
  size_t size() const {
    size_t sum = 0;
    for (const auto& [kind, totals] : by_kind) sum += totals.size();
    return sum;
  }
};

}  // namespace gtime
