#pragma once

// The handlers of hooked calls that CUDA and HIP share: captures, the profiler's start and stop,
// and graphs.

#include <tuple>

#include "base/guards.hpp"
#include "graph/updates.hpp"
#include "launch/launch_path.hpp"
#include "launch/other_commands.hpp"
#include "ranges/window.hpp"
#include "session/teardown.hpp"
#include "vendor/generation.hpp"
#include "vendor/open_captures.hpp"

namespace gtime {

// What the null stream means at an entry point.
enum class NullStream { legacy, per_thread };

// Counts a launch that has been made, and could not be timed for `reason`.
template <class ConcreteVendor>
[[gnu::noinline]] void count_afterwards(ConcreteVendor* vendor, Launch launch, Reason reason) {
  if (vendor == nullptr) return;
  launch.untimeable = reason;
  time_launch(
      *vendor, true, [&] { return launch; }, [] { return true; });
}

// Makes a call that may block the host, and traces it.
template <class Call>
auto trace_blocking(CallKind kind, const Call& call) {
  const std::optional<int64_t> began = before_blocking_call();
  const auto result = call();
  if (began) after_blocking_call(kind, *began);
  return result;
}

template <CallKind Kind>
constexpr auto on_blocking_call = [](auto real, auto... arguments) {
  return trace_blocking(Kind, [&] { return real(arguments...); });
};

// Whatever the call returns: HIP's say that they are not supported.
template <void (*Switch)() noexcept>
constexpr auto on_profiler_switch = [](auto real, auto... arguments) {
  Switch();
  return real(arguments...);
};
constexpr auto on_profiler_start = on_profiler_switch<Window::start_profiler>;
constexpr auto on_profiler_stop = on_profiler_switch<Window::stop_profiler>;

// Success is 0 for every vendor. `describe` gives the Capture, once that has begun.
template <class Call, class Describe>
auto begin_capture(const Call& call, const Describe& describe) {
  before_command({});
  Generation::open_capture();
  const auto result = call();
  result == 0 ? add_capture(describe()) : Generation::close_capture();
  return result;
}

// For any call that can end captures. `has_ended` takes its result and one of them. Those that
// begin meanwhile are spared, since they may be on a new stream or context with the same handle.
template <class Call, class HasEnded>
auto call_and_close_captures(const Call& call, const HasEnded& has_ended) {
  const uint64_t latest = latest_capture();
  const auto result = call();
  close_captures(latest, [&](const Capture& capture) { return has_ended(result, capture); });
  return result;
}

template <class Call>
auto destroy_stream(StreamHandle stream, const Call& call) {
  return call_and_close_captures(call, [&](auto result, const Capture& capture) {
    return result == 0 && capture.began_on(stream);
  });
}

// Makes the real call and, if that succeeds, gives the vendor to `follow`.
template <class Real, class Arguments, class Follow>
auto call_and_follow(Real real, const Arguments& arguments, const Follow& follow) {
  const auto result = call_without_hooks([&] { return std::apply(real, arguments); });
  auto* vendor = result == 0 ? real.vendor() : nullptr;
  if (vendor != nullptr) follow(*vendor);
  return result;
}

constexpr auto on_set_enabled = [](auto real, auto exec, auto node, unsigned enabled) {
  return call_and_follow(real, std::tuple(exec, node, enabled),
                         [&](auto& /*vendor*/) { after_set_enabled(exec, node, enabled != 0); });
};

constexpr auto on_graph_destroy = [](auto real, auto exec) {
  decltype(real(exec)) result{};
  const auto destroy = [&] {
    return (result = call_without_hooks([&] { return real(exec); })) == 0;
  };
  destroy_graph(exec, std::ref(destroy));
  return result;
};

}  // namespace gtime
