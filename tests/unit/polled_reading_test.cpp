#include <gtest/gtest.h>

#include "correction/corrector.hpp"
#include "cuda/assumed_costs.hpp"

namespace gtime {
namespace {

constexpr int64_t kBeginNs = 1'000'000'000;
constexpr int64_t kDeviceAheadNs = 7 * kBeginNs;

// A poll of that width, round the moment at which the end became visible.
Poll poll_round(int64_t seen_ns, int64_t width_ns) {
  return {seen_ns - width_ns / 2, seen_ns + width_ns / 2};
}

class Latency : public testing::Test {
 protected:
  Latency() { clock_.fired_if_idle(kDeviceAheadNs, 0); }

  void see(int64_t fired_ns, int64_t latency_ns, int64_t width_ns) {
    latency_.add(fired_ns + kDeviceAheadNs, poll_round(fired_ns + latency_ns, width_ns), fired_ns);
  }
  double latency_at(int64_t seen_ns) const {
    return static_cast<double>(seen_ns - latency_.fired(seen_ns, clock_, 1000).host_ns);
  }

  DeviceClock clock_;
  PollLatency latency_;
};

TEST_F(Latency, IsLearntFromEventsThatWereTimedAndPolled) {
  for (int64_t i = 0; i < 20; ++i) see(kBeginNs + i * 10'000, 8000, 400);
  EXPECT_NEAR(latency_at(kBeginNs + 1'000'000), 8000, 10);
  // By now the clocks may have drifted apart, but the round trip is the same.
  EXPECT_NEAR(latency_at(60 * kBeginNs), 8000, 10);
}

TEST_F(Latency, WidePollsSayLittleOrNothing) {
  see(kBeginNs, 8000, 400);
  see(kBeginNs + 100'000, 500'000, 1'000'000);
  EXPECT_EQ(latency_at(kBeginNs + 1'000'000), 8000);
  see(kBeginNs + 2'000'000, 18'000, 20'000);
  EXPECT_NEAR(latency_at(kBeginNs + 3'000'000), 8000, 500);
}

TEST_F(Latency, OneEventThatWasHeldUpHardlyMovesTheRoundTrip) {
  see(kBeginNs, 19'000, 400);
  EXPECT_NEAR(latency_at(60 * kBeginNs), 5000, 1000);
}

// As an H200 gave them.
TEST_F(Latency, RoundTripsThatWereHeldUpDoNotCountEvenIfMostWere) {
  for (const int64_t trip_ns : {4300, 15'100, 14'400, 14'600, 15'200, 3400})
    latency_.add_round_trip(poll_round(trip_ns, 2200));
  EXPECT_EQ(latency_at(kBeginNs), 3850);
}

// Launches on an idle stream, whose commands the host sees kLatencyNs after they have run.
class Polled : public testing::Test {
 protected:
  static constexpr int64_t kLatencyNs = 6000;

  Polled() {
    for (int i = 0; i < 20; ++i) corrector_.read(launch(50'000));
  }

  Reading launch(int64_t kernel_ns, int64_t poll_width_ns = 400) {
    const int64_t at_ns = std::exchange(next_ns_, next_ns_ + kernel_ns + 1'000'000);
    return {.host = {at_ns - 1500, at_ns, at_ns + 4000, at_ns + 4500},
            .start = {Marker::event, at_ns + kDeviceAheadNs, poll_round(at_ns + kLatencyNs, 400)},
            .stop = {Marker::polled, 0,
                     poll_round(at_ns + 4000 + kernel_ns + kLatencyNs, poll_width_ns)}};
  }
  // Its stop event was queued that long after the launch, and fired when both had happened.
  Reading deferred(int64_t kernel_ns, int64_t deferred_ns) {
    Reading reading = launch(kernel_ns);
    reading.deferred_until_ns = reading.host.after_call + deferred_ns;
    reading.stop.marker = Marker::event;
    reading.stop.device_ns = reading.host.after_call + kDeviceAheadNs +
                             std::max(kernel_ns + cuda::kAssumedCosts.empty_pair_ns, deferred_ns);
    return reading;
  }
  void expect_read(const Reading& reading, Method method, int64_t kernel_ns) {
    const Corrector::Result result = corrector_.read(reading);
    EXPECT_EQ(result.method, method);
    EXPECT_LE(std::abs(result.execution.value_or(Execution()).duration_ns - kernel_ns), 1500);
  }
  void expect_lost(const Reading& reading) {
    const Corrector::Result result = corrector_.read(reading);
    EXPECT_FALSE(result.execution);
    EXPECT_EQ(result.loss, Reason::end_not_seen);
  }

  Corrector corrector_{cuda::kAssumedCosts, false};
  int64_t next_ns_ = kBeginNs;
};

TEST_F(Polled, TheTimeThatAPollTakesToSeeTheEndIsTakenOut) {
  for (const int64_t kernel_ns : {10'000, 500'000, 50'000'000})
    expect_read(launch(kernel_ns), Method::polled, kernel_ns);
}

TEST_F(Polled, AWidePollWillDoOnlyForALongKernel) {
  expect_read(launch(5'000'000, 100'000), Method::polled, 5'000'000);
  expect_lost(launch(100'000, 100'000));
}

TEST_F(Polled, AGraphsPollMayBeAsWideAsItsCall) {
  const auto short_launch = [&](Submission submission, int64_t poll_width_ns) {
    Reading reading = launch(30'000, poll_width_ns);
    reading.host.after_call += 16'000;
    reading.host.after_stop += 16'000;
    reading.submission = submission;
    return reading;
  };
  EXPECT_TRUE(corrector_.read(short_launch(Submission::during_call, 18'000)).execution);
  expect_lost(short_launch(Submission::during_call, 24'000));
  expect_lost(short_launch(Submission::at_end_of_call, 18'000));
}

TEST_F(Polled, AGraphDidNotEndInItsCallJustBecauseItsThreadWasHeldUpAfterIt) {
  Reading reading = launch(1'000'000);
  reading.submission = Submission::during_call;
  reading.host.after_stop += 5'000'000;
  reading.start.poll = reading.stop.poll = {0, reading.host.after_stop + 500};
  expect_lost(reading);
}

TEST_F(Polled, AShortKernelAfterALongPauseIsPlacedByItsPollsAlone) {
  next_ns_ += 60 * kBeginNs;
  Reading reading = launch(10'000);
  // Both calls find the driver's code cold, and the start has fired by the first poll.
  reading.host.before_call -= 10'000;
  reading.host.before_start -= 30'000;
  reading.start.device_ns -= 15'000;
  reading.start.poll = {0, reading.host.after_stop + 500};
  expect_read(reading, Method::polled, 10'000);
}

TEST(FirstPolled, ItsErrorCoversALatencyThatIsNotYetMeasured) {
  for (const int64_t latency_ns : {500, 5'000, 9'500}) {
    const int64_t seen_ns = kBeginNs + 4000 + 50'000 + latency_ns;
    const Corrector::Result result =
        Corrector(cuda::kAssumedCosts, false)
            .read({.host = {kBeginNs - 1500, kBeginNs, kBeginNs + 4000, kBeginNs + 4500},
                   .start = {Marker::event, kBeginNs + kDeviceAheadNs, {0, kBeginNs + 5000}},
                   .stop = {Marker::polled, 0, poll_round(seen_ns, 400)}});
    EXPECT_LE(std::abs(result.execution.value_or(Execution()).duration_ns - 50'000),
              result.error_ns);
  }
}

TEST_F(Polled, APollFromBeforeAnEventWasQueuedTeachesNoLatency) {
  for (int i = 0; i < 50; ++i) {
    Reading reading = launch(10'000);
    reading.start.poll.pending_ns = reading.host.before_start - 20'000;
    expect_read(reading, Method::polled, 10'000);
  }
}

TEST_F(Polled, ACopyBetweenTwoPollsInARowStillTakesTheShortestTime) {
  Reading reading = launch(0);
  reading.is_kernel = false;
  reading.start = {Marker::polled, 0, poll_round(reading.host.after_call + 50'000, 400)};
  reading.stop.poll = poll_round(reading.host.after_call + 50'004, 400);
  EXPECT_EQ(corrector_.read(reading).execution.value_or(Execution()).duration_ns,
            cuda::kAssumedCosts.shortest_ns);
}

TEST(FirstPolled, StopEventsThatCameLateSettleTheClock) {
  Corrector corrector(cuda::kAssumedCosts, false);
  Corrector::Result result;
  for (int64_t at_ns = kBeginNs; at_ns < kBeginNs + 500'000; at_ns += 100'000) {
    const int64_t next_ns = at_ns + 100'000;
    result = corrector.read(
        {.host = {at_ns - 1500, at_ns, at_ns + 4000, at_ns + 4500},
         .start = {Marker::event, at_ns + kDeviceAheadNs},
         .stop = {Marker::event, next_ns + kDeviceAheadNs, poll_round(at_ns + 19'000, 400)},
         .deferred_until_ns = next_ns,
         .stop_came_late = true});
  }
  EXPECT_EQ(result.execution.value_or(Execution()).duration_ns, 10'000);
}

TEST_F(Polled, AnEndThatWasNeverSeenPendingIsLost) {
  Reading reading = launch(500'000);
  reading.stop.poll.pending_ns = 0;
  expect_lost(reading);
}

TEST_F(Polled, BetweenTwoPollsTheirLatencyCancels) {
  Reading reading = launch(0);
  const int64_t ready_ns = reading.host.after_call + 5'000'000;
  reading.is_programmatic = true;
  reading.start = {Marker::polled, 0, poll_round(ready_ns, 400)};
  reading.stop.poll = poll_round(ready_ns + 30'000, 400);
  EXPECT_EQ(corrector_.read(reading).execution.value_or(Execution()).duration_ns, 30'000);
}

TEST_F(Polled, ADeferredEventCountsOnlyIfItCameBeforeTheEnd) {
  expect_read(deferred(500'000, 100'000), Method::deferred_event, 500'000);
  expect_read(deferred(100'000, 500'000), Method::polled, 100'000);
}

TEST_F(Polled, ADeferredEventThatWaitedForAnotherStreamDoesNotCount) {
  Reading reading = deferred(200'000, 100'000);
  reading.stop.device_ns += 500'000;
  expect_read(reading, Method::polled, 200'000);
}

}  // namespace
}  // namespace gtime
