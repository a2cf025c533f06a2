// Compiled for the per-thread default stream, and linked with scenarios.cpp, which is not.

#include <gtime/timer.hpp>

#include "expect.hpp"
#include "rig.hpp"

namespace gtime::programs {
namespace {

void check_unread_error(Timer& timer) {
  const int error = rig::cause_error();
#ifdef GTIME_TIMER_HIP
  EXPECT(EXPECT_ERROR(timer.start(), "read it with hipGetLastError()") == error);
#else
  timer.start();
  timer.stop();
#endif
  EXPECT(timer.elapsed() >= Timer::Duration::zero());
  EXPECT(rig::take_last_error() == error);
}

TIMER_SCENARIO(per_thread) {
  rig::Stream blocking = rig::create_stream(/*blocking=*/true);
  rig::launch(0, rig::kPerThreadStream);
  Timer timer;
  const rig::Graph graph = rig::capture(rig::kPerThreadStream, [&] {
    timer.start(nullptr, RecordFlags::external);
    rig::launch(kWorkNs, rig::kPerThreadStream);
    timer.stop();
  });
  rig::replay(graph, blocking);
  EXPECT(timer.elapsed() >= kWork);
  check_unread_error(timer);

  // On the legacy stream, the timer would wait for this.
  rig::launch(rig::kEndlessNs, blocking);
  const Bounds bounds;
  timer.start();
  rig::launch(kWorkNs, rig::kPerThreadStream);
  EXPECT(bounds.hold(timer.stop_and_wait(), kWork));
  abandon_gpu();
}

}  // namespace
}  // namespace gtime::programs
