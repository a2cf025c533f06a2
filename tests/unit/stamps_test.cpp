#include "markers/stamps.hpp"

#include <gtest/gtest.h>

#include <set>
#include <thread>

#include "scripted_vendor.hpp"

namespace gtime {
namespace {

class SlowHost : public testing::Test, public ScriptedVendor {
 protected:
  std::optional<StampModule> load_stamp_kernels(ContextHandle /*context*/, size_t slots) override {
    slots_ = std::vector<StampSlot>(slots);
    return StampModule{.slots = slots_.data()};
  }
  bool launch_stamp_kernel(const StampModule& /*module*/, StampKernel kernel, StampSlot* /*slot*/,
                           StreamHandle /*stream*/) override {
    if (is_slow_ && kernel == StampKernel::gate)
      std::this_thread::sleep_for(std::chrono::nanoseconds(kGateLimitNs));
    return true;
  }

  // With a launch each millisecond.
  int calibrations_in_a_second(Stamps& stamps) {
    int calibrations = 0;
    for (int ms = 0; ms < 1000; ++ms) {
      launched_ns_ += 1'000'000;
      calibrations += stamps.calibrate(nullptr, launched_ns_, false) > 0 ? 1 : 0;
      stamps.read_calibrations([](EventHandle&) { return 0; }, [](const CalibrationReading&) {});
    }
    return calibrations;
  }

  std::vector<StampSlot> slots_;
  bool is_slow_ = true;
  int64_t launched_ns_ = 0;
};

TEST_F(SlowHost, CalibrationIsTriedRarelyUntilItSucceeds) {
  ContextInfo info;
  info.allows_stamps = true;
  Stamps stamps(*this, nullptr, info, 0);
  EXPECT_EQ(calibrations_in_a_second(stamps), 8);
  EXPECT_FALSE(stamps.are_usable());
  EXPECT_EQ(stamps.why_off(), "this host launches too slowly");

  is_slow_ = false;
  calibrations_in_a_second(stamps);
  EXPECT_TRUE(stamps.are_usable());
  EXPECT_EQ(stamps.why_off(), "");
}

TEST(SlotPairs, EachIsItsOwnAndNeighboursLieOnDifferentPages) {
  constexpr size_t kPairs = 1000;
  std::vector<StampSlot> slots(SlotPairs::slots_for(kPairs));
  const SlotPairs pairs(slots.data(), kPairs);
  const auto byte_of = [&](size_t pair) {
    return (pairs[pair] - slots.data()) * sizeof(StampSlot);
  };
  std::set<size_t> taken;
  for (size_t i = 0; i < kPairs; ++i) {
    ASSERT_LT(pairs[i] + 1, slots.data() + slots.size());
    taken.insert({byte_of(i), byte_of(i) + sizeof(StampSlot)});
    ASSERT_NE(byte_of(i) / 4096, byte_of(i + 1) / 4096);
  }
  EXPECT_EQ(taken.size(), 2 * kPairs);
}

}  // namespace
}  // namespace gtime
