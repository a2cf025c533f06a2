// JAX waits for a result on a future, with no call that blocks. What shows such a wait is a copy to
// the host, after which nothing is launched until that copy has ended.

#include <algorithm>

#include "analysis/steps/trace.hpp"

namespace gtime {
namespace {

// Handing a result from one thread to another takes no longer. Any more is the program's own work.
constexpr int64_t kHandOverNs = 100'000;

}  // namespace

void add_implied_waits(Trace& trace) {
  std::vector<HostCall> waits;
  uint16_t stack = 0;  // few waits have a sample of their own
  for (size_t at = 1; at + 1 < trace.launches.size(); ++at) {
    const TracedLaunch& copy = trace.launches[at];
    const int64_t previous_ns = trace.launches[at - 1].call_ns;
    const int64_t next_ns = trace.launches[at + 1].call_ns;
    if (trace.facts(copy).kernel->direction != "device_to_host" || next_ns < copy.gpu.end_ns ||
        std::ranges::any_of(trace.calls_in(copy.call_ns, next_ns),
                            [](const HostCall& call) { return is_blocking(call.kind); }))
      continue;
    // Where a thread of the framework's makes the copy, the wait has begun before it.
    const bool is_of_helper = copy.thread != trace.launches[at + 1].thread;
    const int64_t start_ns =
        is_of_helper ? std::max(previous_ns + 1, copy.call_ns - kHandOverNs) : copy.call_ns;
    const int64_t end_ns = std::min(next_ns, copy.gpu.end_ns + kHandOverNs);
    for (const HostCall& call :
         trace.calls_in(is_of_helper ? previous_ns + 1 : start_ns, copy.gpu.end_ns + 1)) {
      if (call.kind == CallKind::sample || (call.kind == CallKind::launch && !is_of_helper))
        stack = call.stack;
    }
    waits.push_back({start_ns, end_ns - start_ns, copy.thread, copy.row, copy.stream, stack,
                     CallKind::blocking_copy});
  }
  const auto added = trace.calls.insert(trace.calls.end(), waits.begin(), waits.end());
  std::ranges::inplace_merge(trace.calls, added, {}, &HostCall::start_ns);
}

}  // namespace gtime
