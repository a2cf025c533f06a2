#include "cuda/stamp_support.hpp"

#include <gtest/gtest.h>

#include <cstdlib>

#include "os/host.hpp"

namespace gtime::cuda {
namespace {

using Modes = std::pair<bool, bool>;

// Whether they are used by default, and with `--timing stamps`.
Modes allowed(const ContextInfo& context, const StampConditions& conditions) {
  EXPECT_EQ(why_no_stamps(TimingMode::events, context, conditions), "--timing events");
  return {why_no_stamps(TimingMode::automatic, context, conditions).empty(),
          why_no_stamps(TimingMode::stamps, context, conditions).empty()};
}

TEST(StampSupport, TheyAreTheDefaultOnlyWhereTheyWereTested) {
  EXPECT_EQ(allowed({}, {kHopper}), Modes(!is_being_traced(), true));
  EXPECT_EQ(allowed({}, {100}), Modes(false, true));
  EXPECT_EQ(allowed({}, {.compute_capability = kHopper, .uses_mps = true}), Modes(false, true));
  EXPECT_EQ(allowed({.device = {.name = "NVIDIA H100 MIG 1g.10gb"}}, {kHopper}),
            Modes(false, true));
}

TEST(StampSupport, TheyAreNotTheDefaultUnderAToolThatCountsKernels) {
  setenv("CUDA_INJECTION64_PATH", "tool.so", 1);
  EXPECT_EQ(allowed({}, {kHopper}), Modes(false, true));
  unsetenv("CUDA_INJECTION64_PATH");
}

TEST(StampSupport, NoOptionForcesThemWhereTheyCannotWork) {
  EXPECT_EQ(allowed({}, {89}), Modes(false, false));
  EXPECT_EQ(allowed({.launches_block = true}, {kHopper}), Modes(false, false));
  EXPECT_EQ(allowed({}, {.compute_capability = kHopper, .is_green = true}), Modes(false, false));
}

}  // namespace
}  // namespace gtime::cuda
