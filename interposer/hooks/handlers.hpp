#pragma once

// What every vendor's hooks do alike.

#include <utility>

#include "core/generation.hpp"
#include "core/launch_path.hpp"
#include "core/teardown.hpp"

namespace gtime {

// What the null stream means at an entry point.
enum class NullStream { legacy, per_thread };

// Makes `call`, and hides from the shim any launch that it makes through another hook.
template <class Call>
auto call_unseen(const Call& call) {
  const bool nested = std::exchange(inside_hook, true);
  const auto result = call();
  inside_hook = nested;
  return result;
}

// Counts a launch that has been made, and could not be timed for `reason`.
template <class ConcreteVendor>
[[gnu::noinline]] void count_afterwards(ConcreteVendor* vendor, Launch launch, Reason reason) {
  if (vendor == nullptr) return;
  launch.untimeable = reason;
  time_launch(
      *vendor, true, [&] { return launch; }, [] { return true; });
}

// Success is 0 for every vendor.
constexpr auto on_capture_begin = [](auto real, auto... arguments) {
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

constexpr auto on_graph_destroy = [](auto real, auto graph) {
  before_graph_destroy(graph);
  return real(graph);
};

}  // namespace gtime
