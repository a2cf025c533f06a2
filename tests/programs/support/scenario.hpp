#pragma once

// A test program is a set of scenarios. Its first argument picks one, which gets the rest.

#include <cstdint>
#include <string>
#include <vector>

namespace gtime::programs {

using Arguments = std::vector<std::string>;

struct Scenario {
  Scenario(const char* scenario_name, void (*body)(const Arguments&)) noexcept;

  const char* name;
  void (*run)(const Arguments&);
  const Scenario* next;
};

#define SCENARIO(name)                        \
  void name(const Arguments& arguments);      \
  const Scenario name##_entry(#name, (name)); \
  void name([[maybe_unused]] const Arguments& arguments)

[[noreturn]] void fail(const std::string& message);

// Lets the test look at a live run. It closes stdin when it has seen enough.
void wait_for_test();

void sleep_ms(int milliseconds);
int64_t monotonic_ns();

}  // namespace gtime::programs
