#pragma once

// What the hooks call round a stream command that gets no markers. It ends a deferred stop, which
// would otherwise hold the command's time, and it may be a wait that only the host can end. All
// keep errno, and do nothing within another hook.

#include "timing/context.hpp"

namespace gtime {

// One of the program's streams. A null handle stands for all.
struct CommandStream {
  StreamHandle handle = nullptr;
  bool is_default = false;  // other streams may wait for it, and it for them
};

void before_command(CommandStream stream) noexcept;
// The part of that which a graph launch needs.
void end_deferrals_on(CommandStream stream) noexcept;
void before_uncounted_copy(CommandStream stream) noexcept;
// For a call in which the host waits for the GPU. `after` is for one that has left the stream idle.
void before_synchronize() noexcept;
void after_synchronize(CommandStream stream) noexcept;
// After a wait, when the GPU is probably idle. It holds the thread briefly if records are overdue.
void flush_overdue_timestamps() noexcept;

// For the call trace. `before` gives the ticks to pass to `after`, if the call is to be traced.
std::optional<int64_t> before_blocking_call() noexcept;
void after_blocking_call(CallKind kind, int64_t began) noexcept;

// Does ahead of time what the first launch on the stream would. Null if that would not be timed.
std::shared_ptr<Context> open_context(Vendor& vendor, StreamHandle stream) noexcept;
// The stream's first command must not wait for the host before gtime's kernels are loaded.
void before_host_wait(Vendor& vendor, CommandStream stream) noexcept;
void after_host_wait(Vendor& vendor, CommandStream stream) noexcept;
// Nor for another GPU, which may itself wait for the host.
void before_event_wait(Vendor& vendor, CommandStream stream) noexcept;
// Events pass such a wait on to other streams. One with timing also blocks its queue.
void after_event_record(Vendor& vendor, CommandStream stream, EventHandle event) noexcept;
void after_event_wait(Vendor& vendor, CommandStream stream, EventHandle event) noexcept;

}  // namespace gtime
