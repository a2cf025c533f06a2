#include "scenario.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>

namespace gtime::programs {
namespace {

constexpr int kBrokenScenario = 70;

const Scenario* newest_scenario = nullptr;

}  // namespace

Scenario::Scenario(const char* scenario_name, void (*body)(const Arguments&)) noexcept
    : name(scenario_name), run(body), next(newest_scenario) {
  newest_scenario = this;
}

void fail(const std::string& message) {
  std::fprintf(stderr, "scenario failed: %s\n", message.c_str());
  std::_Exit(kBrokenScenario);
}

void wait_for_test() {
  while (std::getchar() != EOF) {
  }
}

void sleep_ms(int milliseconds) { usleep(milliseconds * 1000); }

int64_t monotonic_ns() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

}  // namespace gtime::programs

int main(int argc, char** argv) {
  using namespace gtime::programs;
  // Many scenarios end in a way that flushes nothing.
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  for (const Scenario* each = newest_scenario; argc > 1 && each != nullptr; each = each->next) {
    if (std::strcmp(each->name, argv[1]) != 0) continue;
    each->run({argv + 2, argv + argc});
    return 0;
  }
  std::fprintf(stderr, "usage: %s SCENARIO [ARGS...]\n", argv[0]);
  for (const Scenario* each = newest_scenario; each != nullptr; each = each->next) {
    std::fprintf(stderr, "  %s\n", each->name);
  }
  return kBrokenScenario;
}
