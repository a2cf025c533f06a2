// Compiled for the per-thread default stream, and linked with scenarios.cpp, which is not.

#include <gtime/timer.hpp>

#include "expect.hpp"
#include "vendor.hpp"

namespace gtime::programs {
namespace {

void check_unread_error(Timer& timer) {
  const int error = vendor::cause_error();
#ifdef GTIME_TIMER_HIP
  EXPECT(EXPECT_ERROR(timer.start(), "read it with hipGetLastError()") == error);
#else
  timer.start();
  timer.stop();
#endif
  EXPECT(timer.elapsed() >= Timer::Duration::zero());
  EXPECT(vendor::take_last_error() == error);
}

TIMER_SCENARIO(per_thread) {
  vendor::Stream blocking = vendor::create_stream(/*blocking=*/true);
  vendor::launch(0, vendor::kPerThreadStream);
  Timer timer;
  const vendor::Graph graph = vendor::capture(vendor::kPerThreadStream, [&] {
    timer.start(nullptr, RecordFlags::external);
    vendor::launch(kWorkNs, vendor::kPerThreadStream);
    timer.stop();
  });
  vendor::replay(graph, blocking);
  EXPECT(timer.elapsed() >= kWork);
  check_unread_error(timer);

  // On the legacy stream, the timer would wait for this.
  vendor::launch(vendor::kEndlessNs, blocking);
  const Bounds bounds;
  timer.start();
  vendor::launch(kWorkNs, vendor::kPerThreadStream);
  EXPECT(bounds.hold(timer.stop_and_wait(), kWork));
  abandon_gpu();
}

}  // namespace
}  // namespace gtime::programs
