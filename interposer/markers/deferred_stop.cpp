#include "markers/deferred_stop.hpp"

#include "os/host.hpp"

namespace gtime {

void DeferredStop::settle(TimedLaunch& launch, Marker stop) {
  if (stop != Marker::polled) launch.deferred_until_ns = monotonic_now_ns();
  // Without a marker it only gives up, since its slot may have ended with the context.
  if (launch.start_marker == Marker::gate && stop != Marker::polled) launch.slots->is_open = 1;
  launch.stop_marker.store(stop, std::memory_order_release);
}

}  // namespace gtime
