#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "correction/corrector.hpp"
#include "cuda/assumed_costs.hpp"

namespace gtime {
namespace {

// Round figures, so that the expected times can be worked out by hand.
constexpr Excess kExcess{.when_busy_ns = 3000, .when_idle_ns = 1000, .blocking_call_ns = 4000};

// A launch call of `call_ns` from time 0, whose start event fired at `start_ns`.
Bracket bracket_of(int64_t call_ns, int64_t start_ns, int64_t raw_ns, int64_t record_ns = 1000) {
  return {{-1000, 0, call_ns, call_ns + record_ns}, start_ns, raw_ns};
}

std::optional<int64_t> duration_of(const Bracket& bracket) {
  if (stall_hides_the_end(bracket, kStalledRecordNs)) return std::nullopt;
  return correct(bracket, kExcess).duration_ns;
}

TEST(Bracket, BehindOtherWorkOnlyTheFixedCostIsTakenOut) {
  EXPECT_EQ(duration_of(bracket_of(4000, 900'000, 53'000)), 50'000);
  // A full queue blocks either call for long.
  EXPECT_EQ(duration_of(bracket_of(2'000'000, 90'000'000, 53'000)), 50'000);
  EXPECT_EQ(duration_of(bracket_of(4000, 90'000'000, 53'000, 2'000'000)), 50'000);
}

TEST(Bracket, OnAnIdleStreamTheRestOfTheCallIsTakenOut) {
  EXPECT_EQ(duration_of(bracket_of(8000, 0, 109'000)), 100'000);
  EXPECT_EQ(duration_of(bracket_of(8000, 3000, 106'000)), 100'000);
  EXPECT_EQ(duration_of(bracket_of(3'000'000, 0, 3'101'000)), 100'000);
  EXPECT_EQ(duration_of(bracket_of(8000, -4'000'000, 4'109'000)), 100'000);
}

TEST(Bracket, IsNeverNegative) {
  EXPECT_EQ(duration_of(bracket_of(40'000, 0, 9000)), 0);
  EXPECT_EQ(duration_of(bracket_of(4000, 900'000, 2000)), 0);
}

TEST(Bracket, IsLostWhenAStallHidesTheKernelsEnd) {
  EXPECT_EQ(duration_of(bracket_of(1'700'000, 0, 1'701'000)), std::nullopt);
  EXPECT_EQ(duration_of(bracket_of(4000, 0, 3'004'000, 3'000'000)), std::nullopt);
  for (const int64_t clock_error_ns : {-200'000, 200'000}) {
    EXPECT_EQ(duration_of(bracket_of(4000, clock_error_ns, 3'004'000, 3'000'000)), std::nullopt);
  }
}

TEST(Bracket, SurvivesAStallThatTheKernelOutlastsOrThatItHasNoRoomFor) {
  EXPECT_EQ(duration_of(bracket_of(8000, 0, 9'009'000, 3'000'000)), 9'000'000);
  EXPECT_EQ(duration_of(bracket_of(8000, 0, 14'000, 3'000'000)), 5000);
}

TEST(Bracket, IsLostWhenItsStopEventMayHaveComeBetweenTwoStalls) {
  EXPECT_EQ(duration_of(bracket_of(8000, 0, 29'000, 3'000'000)), std::nullopt);
  EXPECT_EQ(duration_of(bracket_of(8000, 0, 1'500'000, 3'000'000)), std::nullopt);
}

TEST(Bracket, ACopyThatWasWaitedForEndsWithItsCall) {
  const auto waited_for = [](Bracket bracket) {
    bracket.submission = Submission::waited_for;
    return duration_of(bracket);
  };
  EXPECT_EQ(waited_for(bracket_of(302'000, 0, 307'000, 5000)), 300'000);
  EXPECT_EQ(waited_for(bracket_of(302'000, 0, 3'302'000, 3'000'000)), 300'000);
  // Behind other work, and then one that outlasts its call.
  EXPECT_EQ(waited_for(bracket_of(9'302'000, 9'000'000, 307'000, 5000)), 300'000);
  EXPECT_EQ(waited_for(bracket_of(250'000, 0, 303'000)), 300'000);
}

TEST(Bracket, APageableCopyLeavesOutThePieceThatTheHostMovesAlone) {
  const auto staged = [&](uint64_t bytes, bool ends_on_host) {
    Bracket bracket = bracket_of(402'000, 0, 407'000, 5000);
    bracket.submission = Submission::waited_for;
    bracket.staging = {staged_mib_of(bytes), ends_on_host};
    const Execution execution = correct(bracket, kExcess);
    return std::pair(execution.start_ns, execution.duration_ns);
  };
  EXPECT_EQ(staged(4 << 20, false), std::pair(102'000L, 300'000L));
  EXPECT_EQ(staged(4 << 20, true), std::pair(2000L, 300'000L));
  EXPECT_EQ(staged(1 << 20, false), std::pair(2000L, 400'000L));
  EXPECT_EQ(staged(258 << 20, false), std::pair(2000L, 400'000L));
}

TEST(Bracket, WorkThatRunsDuringTheCallIsNotShortened) {
  Bracket bracket = bracket_of(5'004'000, 0, 5'008'000);
  bracket.submission = Submission::during_call;
  EXPECT_EQ(duration_of(bracket), 5'005'000);
  bracket.submission = Submission::blocking;
  EXPECT_EQ(duration_of(bracket), 5'000'000);
}

// A replay that starts `start_ns` after its call does, and goes on for `work_ns` after both.
bool is_delayed(ReplayDelays& delays, uint32_t row, int64_t call_ns, int64_t start_ns = 0,
                int64_t work_ns = 1'000'000) {
  return delays.holds_delay(row, {-1000, 0, call_ns, call_ns + 1000},
                            {start_ns, std::max<int64_t>(0, call_ns - start_ns) + work_ns});
}

TEST(ReplayDelays, ACallIsJudgedByThoseOfItsOwnGraph) {
  ReplayDelays delays;
  for (const int64_t ns : {1'200'000, 2000, 130'000, 2000, 2000})
    EXPECT_FALSE(is_delayed(delays, 1, ns));
  for (int i = 0; i < 5; ++i) EXPECT_FALSE(is_delayed(delays, 2, 2'000'000));
  EXPECT_TRUE(is_delayed(delays, 1, 2'000'000));
  EXPECT_TRUE(is_delayed(delays, 1, 500'000));
  EXPECT_TRUE(is_delayed(delays, 2, 20'000'000));
}

TEST(ReplayDelays, OnlyALargeGraphTakesLongToUpload) {
  ReplayDelays delays;
  EXPECT_TRUE(is_delayed(delays, 1, 4'000'000, 0, 5000));
  EXPECT_FALSE(is_delayed(delays, 2, 4'000'000, 0, 8'000'000));
}

TEST(ReplayDelays, CallsThatStayLongBecomeUsual) {
  ReplayDelays delays;
  EXPECT_TRUE(is_delayed(delays, 1, 50'000'000));
  EXPECT_TRUE(is_delayed(delays, 1, 50'000'000));
  EXPECT_FALSE(is_delayed(delays, 1, 50'000'000));
}

TEST(ReplayDelays, DoNoHarmBehindOtherWorkOrWithinTheError) {
  ReplayDelays delays;
  EXPECT_FALSE(is_delayed(delays, 1, 50'000'000, 60'000'000));
  EXPECT_TRUE(is_delayed(delays, 2, 50'000'000, 20'000'000));
  EXPECT_FALSE(is_delayed(delays, 3, 50'000'000, 0, 10'000'000'000));
}

TEST(Calibrator, ASlowHostCannotRaiseIt) {
  Calibrator calibrator(1300);
  for (int i = 0; i < 100; ++i) calibrator.add_reading(2500, false);
  calibrator.add_reading(1900, true);
  EXPECT_EQ(std::pair(calibrator.empty_pair_ns(), calibrator.samples()), std::pair(1300L, 0U));
  calibrator.add_reading(1000, false);
  calibrator.add_reading(1040, true);
  EXPECT_EQ(calibrator.empty_pair_ns(), 1020);
}

TEST(Calibrator, FollowsADeviceThatIsSlowerThanAssumed) {
  Calibrator calibrator(1300);
  for (int i = 0; i < 16; ++i) calibrator.add_reading(i % 4 == 0 ? 3800 : 2500, true);
  EXPECT_EQ(calibrator.empty_pair_ns(), 2500);
}

// On an idle stream. Both records issue their event as they return.
Reading idle_launch(int64_t host_ns, int64_t start_record_ns, int64_t stop_record_ns,
                    int64_t kernel_ns) {
  constexpr int64_t kCallNs = 2000;
  constexpr int64_t kDeviceAheadNs = 7'000'000'000;
  const int64_t before_call = host_ns + start_record_ns;
  const int64_t after_call = before_call + kCallNs;
  return {.host = {host_ns, before_call, after_call, after_call + stop_record_ns},
          .start = {.device_ns = before_call + kDeviceAheadNs},
          .stop = {.device_ns = after_call + std::max(kernel_ns, stop_record_ns) + kDeviceAheadNs,
                   .poll = {.finished_ns = before_call + 5'000'000}}};
}

TEST(Corrector, AKernelThatEndedBeforeItsStopEventCameGetsTheMiddleOfWhatItCanBe) {
  Corrector corrector({.empty_pair_ns = 1000, .shortest_ns = 500}, false);
  const auto result = corrector.read(idle_launch(0, 1000, 4500, 2000));
  EXPECT_EQ(result.execution.value_or(Execution()).duration_ns, (500 + 3500) / 2);
}

TEST(Corrector, ATinyMemsetDoesNotReadAsNothing) {
  Corrector corrector(cuda::kAssumedCosts, false);
  Reading memset = idle_launch(0, 1000, 1000, 1300);
  memset.is_kernel = false;
  EXPECT_EQ(corrector.read(memset).execution.value_or(Execution()).duration_ns,
            cuda::kAssumedCosts.shortest_ns);
}

TEST(Corrector, ASlowFirstRecordIsNotTakenOutOfTheKernel) {
  for (const int64_t record_ns : {1000, 30'000, 300'000'000}) {
    Corrector corrector(AssumedCosts(), false);
    const auto result = corrector.read(idle_launch(0, record_ns, 1000, 200'000));
    EXPECT_EQ(result.execution.value_or(Execution()).duration_ns, 200'000) << record_ns;
  }
}

// As when the first record was too slow to be evidence, and the next launches are queued.
TEST(DeviceClock, AnEventThatMustHaveWaitedDoesNotMoveALowerBound) {
  DeviceClock clock;
  clock.fired_after(0, 1'000'000);
  EXPECT_FALSE(clock.fired_if_idle(100'000'000, 1'200'000));
  EXPECT_EQ(clock.to_host_ns(100'000'000), 101'000'000);
  EXPECT_TRUE(clock.fired_if_idle(200'000'000, 201'050'000));
  EXPECT_EQ(clock.to_host_ns(200'000'000), 201'050'000);
}

TEST(Corrector, WithNothingAssumedAStallIsJudgedByTheQuickestRecord) {
  Corrector corrector(AssumedCosts(), false);
  EXPECT_FALSE(corrector.read(idle_launch(0, 15'000, 15'000, 5000)).execution);
  EXPECT_TRUE(corrector.read(idle_launch(500'000, 15'000, 15'000, 5000)).execution);
  EXPECT_EQ(corrector.calibration().resolution_ns, 15'000);
  EXPECT_FALSE(corrector.read(idle_launch(1'000'000, 15'000, 90'000, 5000)).execution);
}

// A host and a stream with the costs and the noise seen on a card, and a clock of its own.
class NoisyGpu {
 public:
  NoisyGpu(uint64_t seed, int64_t ppm) : random_(seed), ppm_(ppm) {}

  void pause(int64_t ns) { host_ns_ += ns; }
  void jump_clock(int64_t ns) { offset_ns_ += ns; }
  void synchronize() { host_ns_ = std::max(host_ns_, free_ns_) + 3000; }

  // Before it issues its command and after, each call is held up once in `one_in`, and perhaps
  // again.
  void stall_often(uint64_t one_in) { stalls_one_in_ = one_in; }

  // The corrected time less the true one; no value if the reading is lost.
  std::optional<int64_t> error_of_launch(int64_t kernel_ns) {
    Reading pair;
    pair.host.before_start = host_ns_;
    const int64_t start_ns = fire(call(1600, 0.28));
    pair.host.before_call = host_ns_;
    free_ns_ = std::max(free_ns_ + 1410, call(5000, 0.09) + kTripNs) + kernel_ns;
    pair.host.after_call = host_ns_;
    const int64_t stop_ns = fire(call(1600, 0.28));
    pair.host.after_stop = host_ns_;
    if (launches_++ < 16) {
      pair.calibration_ns = fire(call(1600, 0.28)) - stop_ns;
      pair.after_calibration_ns = host_ns_;
    }
    pair.start.device_ns = offset_ns_ + start_ns + start_ns / 1000 * ppm_ / 1000;
    pair.stop.device_ns = pair.start.device_ns + stop_ns - start_ns;
    pair.stop.poll.finished_ns = stop_ns + between(0, 1'000'000);
    pair.stop.poll.pending_ns = pair.stop.poll.finished_ns - 1'000'000;
    const std::optional<Execution> execution = corrector.read(pair).execution;
    if (!execution) return std::nullopt;
    EXPECT_GE(execution->duration_ns, 0);
    return execution->duration_ns - kernel_ns;
  }

  Corrector corrector{cuda::kAssumedCosts, false};

 private:
  static constexpr int64_t kTripNs = 2500;

  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random_() % (high - low));
  }
  int64_t long_stalls_ns() {
    int64_t ns = 0;
    while (stalls_one_in_ != 0 && random_() % stalls_one_in_ == 0)
      ns += between(25'000, 50'000) << random_() % 8;
    return ns;
  }
  // One in a thousand is held up, before or after it has issued its command.
  int64_t stall_ns() { return random_() % 1000 == 0 ? int64_t{2000} << random_() % 10 : 0; }
  // Returns when it issued its command.
  int64_t call(int64_t usual_ns, double tail) {
    const auto ns = static_cast<double>(between(usual_ns * 3 / 4, usual_ns * 3 / 2));
    host_ns_ += std::llround(ns * (1 - tail)) + stall_ns();
    host_ns_ += long_stalls_ns();
    const int64_t issued_ns = host_ns_;
    host_ns_ += std::llround(ns * tail) + (tail > 0.1 ? stall_ns() : 0);
    host_ns_ += long_stalls_ns();
    return issued_ns;
  }
  int64_t fire(int64_t issued_ns) {
    return free_ns_ = std::max(free_ns_ + 1280, issued_ns + kTripNs + between(-200, 200));
  }

  std::mt19937_64 random_;
  int64_t ppm_;
  int64_t host_ns_ = 1'000'000;
  int64_t offset_ns_ = 777'000'000'000;
  int64_t free_ns_ = 0;
  uint64_t stalls_one_in_ = 0;
  int launches_ = 0;
};

struct Errors {
  void add(std::optional<int64_t> error_ns) {
    ++launches;
    if (!error_ns) return;
    ++read;
    sum_ns += *error_ns;
    close += std::abs(*error_ns) <= 600 ? 1 : 0;
  }
  void expect_small() const {
    EXPECT_GE(read, launches * 99 / 100);
    EXPECT_GE(close, read * 97 / 100);
    EXPECT_LE(std::abs(sum_ns / read), 150);
  }

  int64_t launches = 0, read = 0, close = 0, sum_ns = 0;
};

class Drift : public testing::TestWithParam<int64_t> {};
INSTANTIATE_TEST_SUITE_P(PartsPerMillion, Drift, testing::Values(-100, 0, 100));

TEST_P(Drift, KnownTimesAreRecoveredOnIdleBusyAndPartlyBusyStreams) {
  NoisyGpu gpu(1, GetParam());
  std::mt19937 random(2);
  Errors errors;
  for (int step = 0; step < 400; ++step) {
    for (int i = 0; i < 100; ++i) {
      gpu.pause(random() % 3 == 0 ? 0 : 20'000);
      errors.add(gpu.error_of_launch(random() % 50 == 0 ? 1'000'000 : 3000 + random() % 9000));
    }
    gpu.synchronize();
  }
  errors.expect_small();
  EXPECT_NEAR(static_cast<double>(gpu.corrector.calibration().fixed_ns), 2690, 50);
}

TEST_P(Drift, AStreamThatIsNeverIdleIsNotTakenForOne) {
  NoisyGpu gpu(3, GetParam());
  Errors errors;
  for (int i = 0; i < 20'000; ++i) {
    errors.add(gpu.error_of_launch(500'000));
    if (i > 0) gpu.pause(490'000);
  }
  errors.expect_small();
}

TEST_P(Drift, NoReadingHoldsADelayHoweverManyThereAre) {
  for (uint64_t seed = 0; seed < 100; ++seed) {
    NoisyGpu gpu(seed, GetParam());
    for (int launch = 0; launch < 20; ++launch) {
      gpu.error_of_launch(5000);
      gpu.synchronize();
    }
    gpu.stall_often(2 + seed % 20);
    std::mt19937 random(seed);
    int read = 0;
    for (int launch = 0; launch < 300; ++launch) {
      const std::optional<int64_t> error_ns = gpu.error_of_launch(int64_t{2000} << random() % 10);
      // A record call that is shorter than this does not count as delayed.
      ASSERT_LE(error_ns.value_or(0), kStalledRecordNs) << "seed " << seed << ", launch " << launch;
      read += error_ns ? 1 : 0;
      if (random() % 4 == 0) gpu.synchronize();
    }
    EXPECT_GE(read, 30) << "seed " << seed;
  }
}

TEST(Corrector, FollowsAGainingClockWhenEveryLaunchIsCold) {
  Corrector corrector({.excess_when_busy = 3, .empty_pair_ns = 1000}, false);
  for (int64_t launch = 1; launch <= 100; ++launch) {
    const int64_t at_ns = launch * 100'000'000;
    const int64_t device_ns = at_ns + launch * 3000;
    const auto result =
        corrector.read({.host = {at_ns - 15'000, at_ns, at_ns + 32'000, at_ns + 34'000},
                        .start = {.device_ns = device_ns},
                        .stop = {.device_ns = device_ns + 33'000 + 100'000,
                                 .poll = {.finished_ns = at_ns + 1'000'000}}});
    if (launch > 10) {
      ASSERT_EQ(result.execution.value_or(Execution()).duration_ns, 100'000) << launch;
    }
  }
}

TEST_P(Drift, DaysOfPausesAndJumpsOfTheClockChangeNothing) {
  NoisyGpu gpu(4, GetParam());
  Errors errors;
  for (int hour = 0; hour < 100; ++hour) {
    gpu.pause(3'600'000'000'000);
    if (hour % 10 == 9) gpu.jump_clock(hour % 20 == 9 ? 5'000'000'000 : -5'000'000'000);
    for (int i = 0; i < 200; ++i) {
      errors.add(gpu.error_of_launch(5000));
      gpu.synchronize();
    }
  }
  errors.expect_small();
}

}  // namespace
}  // namespace gtime
