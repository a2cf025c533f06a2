#include "markers/marker_choice.hpp"

#include <gtest/gtest.h>

#include <array>

namespace gtime {
namespace {

using Situation = LaunchSituation;

constexpr std::array kFlags = {&Situation::is_kernel,
                               &Situation::is_graph,
                               &Situation::takes_copy_engine,
                               &Situation::is_programmatic,
                               &Situation::precedes_programmatic,
                               &Situation::precedes_kernel_soon,
                               &Situation::follows_copy,
                               &Situation::follows_deferred,
                               &Situation::follows_gated,
                               &Situation::follows_stop_event,
                               &Situation::has_private_queue,
                               &Situation::is_alone,
                               &Situation::has_stamps,
                               &Situation::is_sampled,
                               &Situation::wants_gate,
                               &Situation::wants_spacer_kernels};
// From these on, the kernel before a programmatic launch may still run when that is submitted.
constexpr int64_t kLongNs = 50'000;
constexpr std::array<int64_t, 4> kTimesNs = {0, 3000, kLongNs, kDeepBacklogNs};

bool can_happen(const Situation& launch) {
  return launch.is_kernel + launch.is_graph + launch.takes_copy_engine <= 1 &&
         (launch.is_kernel || !launch.is_programmatic) &&
         (launch.follows_deferred || !launch.follows_gated);
}

// Whether the rule holds in every situation. If not, the message names the first.
template <class Rule>
testing::AssertionResult always(const Rule& rule) {
  for (uint32_t bits = 0; bits < 1U << kFlags.size(); ++bits) {
    Situation launch;
    for (size_t i = 0; i < kFlags.size(); ++i) launch.*kFlags[i] = (bits >> i & 1) != 0;
    if (!can_happen(launch)) continue;
    for (const int64_t typical_ns : kTimesNs) {
      for (const int64_t backlog_ns : kTimesNs) {
        launch.typical_ns = typical_ns;
        launch.backlog_ns = backlog_ns;
        if (rule(launch, choose_markers(launch))) continue;
        return testing::AssertionFailure() << "flags " << bits << ", typical " << typical_ns
                                           << " ns, backlog " << backlog_ns << " ns";
      }
    }
  }
  return testing::AssertionSuccess();
}

bool may_overlap(const Situation& launch) {
  return launch.typical_ns == 0 || launch.typical_ns + launch.backlog_ns >= kLongNs;
}

TEST(MarkerChoice, NoEventFollowsALaunchWithoutAPrivateQueue) {
  EXPECT_TRUE(always([](const Situation& launch, MarkerChoice choice) {
    return launch.has_private_queue || choice.stop == Marker::deferred ||
           choice.stop == Marker::polled;
  }));
}

TEST(MarkerChoice, NoEventPrecedesACopyWithoutAPrivateQueue) {
  EXPECT_TRUE(always([](const Situation& launch, MarkerChoice choice) {
    return launch.has_private_queue || !launch.takes_copy_engine || choice.start == Marker::polled;
  }));
}

TEST(MarkerChoice, AKernelOfOursGoesOnlyAheadOfAKernelAndWhereItIsAllowed) {
  EXPECT_TRUE(always([](const Situation& launch, MarkerChoice choice) {
    if (choice.stop == Marker::stamp || choice.stop == Marker::gate) return false;
    const bool has_ours = choice.start == Marker::stamp || choice.start == Marker::gate ||
                          choice.leaves_copy_queue || choice.has_spacer_kernels;
    return !has_ours || (launch.is_kernel && launch.has_stamps);
  }));
}

TEST(MarkerChoice, AGateHoldsUpNoOtherStream) {
  EXPECT_TRUE(always([](const Situation& launch, MarkerChoice choice) {
    return choice.start != Marker::gate ||
           (launch.is_alone && launch.has_private_queue && launch.wants_gate);
  }));
}

TEST(MarkerChoice, NoEventComesBetweenProgrammaticLaunchesThatMayOverlap) {
  EXPECT_TRUE(always([](const Situation& launch, MarkerChoice choice) {
    return !launch.is_programmatic || !may_overlap(launch) || choice.start == Marker::stamp ||
           choice.start == Marker::polled;
  }));
  EXPECT_TRUE(always([](const Situation& launch, MarkerChoice choice) {
    return !launch.precedes_programmatic || !may_overlap(launch) || choice.stop != Marker::event;
  }));
}

TEST(MarkerChoice, SpacerKernelsGoOnlyAheadOfAnOrdinaryKernelThatHasTheCardAlone) {
  EXPECT_TRUE(always([](const Situation& launch, MarkerChoice choice) {
    return !choice.has_spacer_kernels ||
           (!launch.is_programmatic && launch.is_alone && choice.start == Marker::stamp);
  }));
  EXPECT_TRUE(choose_markers({.has_stamps = true,
                              .wants_spacer_kernels = true,
                              .typical_ns = 3000,
                              .backlog_ns = kDeepBacklogNs})
                  .has_spacer_kernels);
}

TEST(MarkerChoice, OnlyAStopEventIsReusedAsAStart) {
  EXPECT_TRUE(always([](const Situation& launch, MarkerChoice choice) {
    return choice.start != Marker::previous || (launch.follows_stop_event && !launch.follows_copy);
  }));
}

void expect_choice(const Situation& launch, MarkerChoice expected) {
  const MarkerChoice choice = choose_markers(launch);
  EXPECT_EQ(choice.start, expected.start);
  EXPECT_EQ(choice.stop, expected.stop);
  EXPECT_EQ(choice.leaves_copy_queue, expected.leaves_copy_queue);
}

TEST(MarkerChoice, AfterALateStartNoMarkerServesTwoLaunches) {
  EXPECT_TRUE(always([](Situation launch, MarkerChoice /*usual*/) {
    launch.may_miss_commands = true;
    const MarkerChoice choice = choose_markers(launch);
    return choice.start != Marker::previous && choice.stop != Marker::deferred;
  }));
}

TEST(MarkerChoice, AnIdleStreamGetsAnEventPair) {
  expect_choice({}, {Marker::event, Marker::event});
  expect_choice({.has_stamps = true, .typical_ns = 3000}, {Marker::event, Marker::event});
}

TEST(MarkerChoice, OnlyAShortKernelMakesDoWithOneEvent) {
  Situation launch{.follows_stop_event = true, .has_stamps = true, .typical_ns = 3000};
  expect_choice(launch, {Marker::previous, Marker::event});
  launch.typical_ns = kLongNs;
  expect_choice(launch, {Marker::event, Marker::event});
}

TEST(MarkerChoice, OnlyALongGraphMakesDoWithOneEvent) {
  Situation launch{.is_kernel = false, .is_graph = true, .follows_stop_event = true};
  launch.typical_ns = kLongNs;
  expect_choice(launch, {Marker::event, Marker::event});
  launch.typical_ns = 10 * kLongNs;
  expect_choice(launch, {Marker::previous, Marker::event});
}

TEST(MarkerChoice, ABusyStreamGetsOneMarkerALaunch) {
  Situation launch{.has_stamps = true, .typical_ns = kLongNs, .backlog_ns = kDeepBacklogNs};
  expect_choice(launch, {Marker::stamp, Marker::deferred});
  launch.has_stamps = false;
  expect_choice(launch, {Marker::event, Marker::deferred});
  launch.is_beside_capture = true;
  expect_choice(launch, {Marker::event, Marker::event});
}

TEST(MarkerChoice, AGateStaysClosedForTheNextKernelsStamp) {
  Situation launch{.has_stamps = true, .wants_gate = true, .typical_ns = 3000};
  expect_choice(launch, {Marker::gate, Marker::event});
  launch.precedes_kernel_soon = true;
  expect_choice(launch, {Marker::gate, Marker::deferred});
  launch.follows_deferred = launch.follows_gated = true;
  expect_choice(launch, {Marker::stamp, Marker::event});
}

TEST(MarkerChoice, AProgrammaticLaunchIsPolledWhereItCannotBeStamped) {
  expect_choice({.is_programmatic = true, .has_stamps = true}, {Marker::stamp, Marker::deferred});
  expect_choice({.is_programmatic = true}, {Marker::polled, Marker::deferred});
}

TEST(MarkerChoice, AKernelAfterACopyLeavesTheCopysQueueFirst) {
  expect_choice({.follows_copy = true, .has_stamps = true}, {Marker::event, Marker::event, true});
}

}  // namespace
}  // namespace gtime
