// <gtime/timer.hpp> as its users call it. This file is compiled once for each backend.

#include <gtime/timer.hpp>
#include <sstream>
#include <type_traits>

#include "expect.hpp"
#ifndef GTIME_TIMER_HOST
#include "vendor.hpp"
#endif

namespace gtime::programs {
namespace {

using Duration = Timer::Duration;

static_assert(Timer::backend() == TimerBackend::EXPECTED_BACKEND);
static_assert(std::is_nothrow_move_constructible_v<Timer> &&
              std::is_nothrow_move_assignable_v<Timer>);
static_assert(!std::is_copy_constructible_v<Timer> && !std::is_copy_assignable_v<Timer>);
static_assert(std::is_nothrow_destructible_v<Timer> && std::is_nothrow_destructible_v<ScopedTimer>);

#ifdef GTIME_TIMER_HOST
Timer::Stream new_stream() { return nullptr; }
void work(Timer::Stream /*stream*/, int times = 1) {
  sleep_ms(times * static_cast<int>(kWork.count()));
}
#else
Timer::Stream new_stream() { return vendor::create_stream(); }
void work(Timer::Stream stream, int times = 1) { vendor::launch(times * kWorkNs, stream); }
#endif

Timer outlives_main;

void check_readings(Timer::Stream stream) {
  Timer& timer = outlives_main;
  const Bounds first;
  timer.start(stream);
  work(stream, 4);
  timer.stop();
  const Duration reading = timer.elapsed();
  EXPECT(first.hold(reading, 4 * kWork));
  EXPECT(timer.ready() && timer.elapsed() == reading && timer.mean(4) == reading / 4);

  const Bounds second;
  timer.start(stream, RecordFlags::external);
  work(stream);
  timer.stop(stream, RecordFlags::external);
  while (!timer.ready()) sleep_ms(1);
  EXPECT(second.hold(timer.elapsed(), kWork));

  timer.restart();
  sleep_ms(10);
  const Bounds restarted;
  timer.restart();
  work(stream);
  EXPECT(restarted.hold(timer.stop_and_wait(), kWork));
}

void check_total(Timer::Stream stream) {
  Timer timer;
  Duration sum = Duration::zero();
  timer.start(stream);
  for (int i = 0; i < 3; ++i) {
    timer.restart();
    work(stream);
    timer.stop();
    EXPECT(timer.total() == sum);
    timer.add_to_total();
    timer.add_to_total();
    sum += timer.elapsed();
  }
  EXPECT(timer.total() == sum && sum >= 3 * kWork);
  timer.add_to_total(std::chrono::seconds(2));
  EXPECT(timer.total() == sum + Duration(2000));
  timer.reset_total();
  EXPECT(timer.total() == Duration::zero());
  timer.add_to_total();
  EXPECT(timer.total() == timer.elapsed());
}

void check_moves(Timer::Stream stream) {
  Timer source("moving");
  const Bounds bounds;
  source.start(stream);
  source.add_to_total(kWork);
  work(stream);
  Timer target;
  target.start(stream);
  target = Timer(std::move(source));
  EXPECT(bounds.hold(target.stop_and_wait(), kWork));
  EXPECT(target.label() == "moving" && target.total() == kWork);
  // NOLINTBEGIN(bugprone-use-after-move)
  EXPECT_ERROR(source.start(), "gtime::Timer::start: the timer has been moved from");
  EXPECT_ERROR(source.stop_and_wait(), "moved from");
  EXPECT_ERROR(source.total(), "moved from");
  // NOLINTEND(bugprone-use-after-move)
}

void check_misuse(Timer::Stream stream) {
  Timer timer("gemm");
  EXPECT(EXPECT_ERROR(timer.stop(), "Timer::stop of \"gemm\": the timer has not been started") ==
         0);
  EXPECT(!timer.ready());
  EXPECT_ERROR(timer.elapsed(), "not been started");
  timer.start(stream);
  EXPECT_ERROR(timer.start(stream), "is running");
  EXPECT_ERROR(timer.elapsed(), "not been stopped");
  EXPECT(!timer.ready());
  EXPECT_ERROR(timer.add_to_total(), "not been stopped");
  work(stream);
  timer.stop();
  EXPECT_ERROR(timer.stop(), "already been stopped");
  EXPECT_ERROR(timer.mean(0), "at least 1");
  EXPECT_ERROR(timer.mean(-1), "at least 1");
  EXPECT(timer.elapsed() >= kWork);

  Timer unused;
  unused.restart();
  work(nullptr);
  EXPECT(unused.stop_and_wait() >= kWork);
}

void check_scope(Timer::Stream stream) {
  std::ostringstream out;
  try {
    auto first = std::make_unique<ScopedTimer>("unwound", stream, out);
    const ScopedTimer timer(std::move(*first));
    first.reset();
    EXPECT(out.str().empty());
    work(stream);
    throw std::logic_error("the program's own");
  } catch (const std::logic_error&) {
    EXPECT(out.str().rfind("unwound: ", 0) == 0);
    EXPECT(Duration(std::stod(out.str().substr(out.str().find(' ')))) >= kWork);
  }

  struct FullDisk : std::streambuf {
  } full;
  std::ostream throwing(&full);
  throwing.exceptions(std::ios::badbit);
  { const ScopedTimer timer("lost", stream, throwing); }
  EXPECT(throwing.bad());

  const ScopedTimer timer("scope");
  work(nullptr);
}

TIMER_SCENARIO(basics) {
  EXPECT(Timer::resolution() > Duration::zero() &&
         Timer::resolution() <= std::chrono::microseconds(1));
  Timer::Stream stream = new_stream();
  check_readings(stream);
  check_readings(nullptr);
  check_total(stream);
  check_moves(stream);
  check_misuse(stream);
  check_scope(stream);
}

#ifndef GTIME_TIMER_HOST

vendor::Graph capture_timed(Timer& timer, vendor::Stream stream, int times) {
  return vendor::capture(stream, [&] {
    work(stream);
    timer.start(stream, RecordFlags::external);
    work(stream, times);
    timer.stop(stream);
  });
}

void check_replays(vendor::Stream stream) {
  Timer timer;
  timer.start(stream);
  timer.stop_and_wait();
  const vendor::Graph brief = capture_timed(timer, stream, 1);
  const vendor::Graph lengthy = capture_timed(timer, stream, 8);
  EXPECT(!timer.ready());
  EXPECT_ERROR(timer.elapsed(), "has not been launched");
  for (const int times : {1, 8, 1, 8}) {
    const Bounds bounds;
    vendor::replay(times == 1 ? brief : lengthy, stream);
    // The work that was captured before start() is outside the reading.
    EXPECT(bounds.hold(timer.elapsed() + kWork, (times + 1) * kWork));
  }
  EXPECT_ERROR(timer.add_to_total(), "add_to_total(elapsed())");

  timer.restart();
  work(stream);
  timer.stop();
  timer.add_to_total();
  EXPECT(timer.total() >= kWork);
}

// `capture` fails if the capture is spoilt.
void check_capture_survives(vendor::Stream stream) {
  Timer earlier;
  earlier.start(stream);
  work(stream);
  earlier.stop();
  Timer timer;
  std::ostringstream out;
  auto scoped = std::make_unique<ScopedTimer>("late", stream, out);
  vendor::capture(stream, [&] {
    EXPECT(earlier.elapsed() >= kWork && earlier.ready());
    EXPECT_ERROR(timer.start(stream), "RecordFlags::external");
    EXPECT_ERROR(const ScopedTimer inside("inside", stream), "is capturing");
    scoped.reset();
    timer.start(stream, RecordFlags::external);
    work(stream);
    EXPECT_ERROR(timer.stop_and_wait(), "is capturing");
    timer.stop();
  });
  vendor::capture(stream, [&] {
    timer.restart();
    work(stream);
  });
  EXPECT_ERROR(timer.stop(), "only one of start() and stop() is in a capture");
  EXPECT(out.str().find("of \"late\": the stream is capturing") != std::string::npos);
}

void check_stream_may_go() {
  vendor::Stream stream = vendor::create_stream();
  Timer timer;
  timer.start(stream);
  work(stream);
  timer.stop();
  vendor::destroy_stream(stream);
  EXPECT(timer.elapsed() >= kWork);
}

void check_other_device(vendor::Stream of_device_0) {
  Timer timer;
  vendor::use_device(1);
  EXPECT(EXPECT_ERROR(timer.start(of_device_0), "device, 1") != 0);
  EXPECT(vendor::take_last_error() == 0);
  vendor::use_device(0);
  timer.start(of_device_0);
  timer.stop();

  vendor::use_device(1);
  EXPECT_ERROR(timer.start(), "device, 0");
  vendor::Stream of_device_1 = vendor::create_stream();
  Timer far;
  far.start();
  work(nullptr);
  vendor::use_device(0);
  EXPECT(far.stop_and_wait() >= kWork);
  far.restart();
  EXPECT_ERROR(far.stop(of_device_0), "device, 1");
  far.stop(of_device_1);
  far.start(of_device_1);
  EXPECT(far.stop_and_wait() >= Duration::zero() && vendor::device_in_use() == 0);
}

void check_error_survives() {
  vendor::use_device(1);
  const int error = vendor::cause_error();
  {
    Timer timer;
    timer.start();
    EXPECT(vendor::take_last_error() == error && error != 0);
    work(nullptr);
    vendor::cause_error();
    EXPECT(timer.stop_and_wait() >= kWork && timer.ready());
  }
  EXPECT(vendor::take_last_error() == error);
  vendor::use_device(0);
}

void check_pending(vendor::Stream busy, vendor::Stream idle) {
  Timer replayed;
  const vendor::Graph graph = capture_timed(replayed, busy, 1);
  vendor::replay(graph, busy);
  EXPECT(replayed.elapsed() >= kWork);

  Timer timer;
  Timer wrong_stream;
  Timer across;
  timer.start(busy);
  wrong_stream.start(idle);
  vendor::launch(vendor::kEndlessNs, busy);
  timer.stop();
  across.start(busy);
  across.stop(idle);
  EXPECT(wrong_stream.stop_and_wait() < std::chrono::nanoseconds(vendor::kEndlessNs));
  EXPECT(!timer.ready() && !across.ready());
  EXPECT(vendor::take_last_error() == 0);
  const int error = vendor::cause_error();
  EXPECT(!timer.ready());
  EXPECT(vendor::take_last_error() == error);

  vendor::replay(graph, busy);
  EXPECT(!replayed.ready());

  Timer legacy;
  legacy.start();
  legacy.stop();
  EXPECT(!legacy.ready());
  abandon_gpu();
}

// In one process, because AMD's runtime is slow to start.
TIMER_SCENARIO(streams_and_graphs) {
  vendor::Stream stream = vendor::create_stream();
  check_replays(stream);
  check_capture_survives(stream);
  check_stream_may_go();
  check_other_device(stream);
  check_error_survives();
}

// Apart, because the endless kernel must not share a hardware queue with the idle stream.
TIMER_SCENARIO(pending) { check_pending(vendor::create_stream(/*blocking=*/true), new_stream()); }

// Prints how a runtime that was made to fail is reported.
TIMER_SCENARIO(failure) {
  try {
    Timer timer("step");
    const ScopedTimer scoped("scope", nullptr, std::cout);
    timer.start();
    timer.stop_and_wait();
  } catch (const TimerError& error) {
    std::cout << error.code() << ' ' << error.what() << '\n';
  }
}

#endif

}  // namespace
}  // namespace gtime::programs
