#pragma once

// What the hooks call when the program destroys a stream, a graph or a context that the shim refers
// to. None does anything in a process that has not launched, and all keep errno.

#include <functional>

#include "vendor/vendor.hpp"

namespace gtime {

// Call these before the real call, since another thread may be given the handle right after it.
void before_stream_destroy(StreamHandle stream) noexcept;
void before_graph_destroy(WorkHandle graph) noexcept;
// These two wait a bounded time for the work in flight, whose events are about to die.
void before_context_destroy(ContextHandle context) noexcept;
void before_device_reset(const Vendor& vendor, int ordinal) noexcept;

// Makes `call` while no other thread of the shim reads events.
void with_drain_paused(const std::function<void()>& call) noexcept;

// Makes `release`, a call that ends a device's primary context if it drops the last reference.
// Whether it did is known only afterwards, from `is_active`, so this never waits for the GPU.
void release_device(const Vendor& vendor, const std::function<void()>& release,
                    const std::function<bool(int ordinal)>& is_active) noexcept;
// Makes `retain`, which must not revive that context before release_device has seen it ended.
void retain_device(const std::function<void()>& retain) noexcept;

}  // namespace gtime
