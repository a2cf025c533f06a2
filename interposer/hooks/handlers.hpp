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

// Whatever the call returns: HIP's say that they are not supported.
template <void (*Switch)() noexcept>
constexpr auto on_profiler_switch = [](auto real, auto... arguments) {
  Switch();
  return real(arguments...);
};
constexpr auto on_profiler_start = on_profiler_switch<Window::start_profiler>;
constexpr auto on_profiler_stop = on_profiler_switch<Window::stop_profiler>;

// Success is 0 for every vendor.
constexpr auto on_capture_begin = [](auto real, auto... arguments) {
  before_command({});
  Generation::open_capture();
  const auto result = real(arguments...);
  if (result != 0) Generation::close_capture();
  return result;
};

// After any other error the capture may still be open, and launches go on asking the driver.
template <auto Invalidated>
constexpr auto on_capture_end = [](auto real, auto... arguments) {
  const auto result = real(arguments...);
  if (result == 0 || result == Invalidated) Generation::close_capture();
  return result;
};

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
