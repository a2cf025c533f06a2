#include "lookup/context_manager.hpp"

#include <algorithm>
#include <thread>

#include "base/guards.hpp"
#include "startup/attachment.hpp"
#include "vendor/generation.hpp"
#include "vendor/late_start.hpp"

namespace gtime {

std::shared_ptr<Context> ContextManager::open(Vendor& vendor, ContextHandle handle,
                                              StreamHandle stream) {
  if (std::shared_ptr<Context> known = contexts_.find(handle)) {
    known->notice_unseen_end();
    if (!known->retired) return known;
  }
  const std::lock_guard lock(primary_mutex_);
  if (std::shared_ptr<Context> known = contexts_.find(handle)) return known;
  ContextInfo info = vendor.describe_context(handle, stream);
  if (began_late) info.late_id = vendor.context_id(handle);
  on_open_(vendor);
  info.device.corrections = {kFixedCost, info.launches_block ? kBlockingCall : kHostWait};
  info.device.id = ids_.device(info.device);
  // Loading them could wait for the other's kernels.
  const auto shares_device = [&](const Context& other) {
    return other.info.device.id == info.device.id;
  };
  if (info.allows_stamps && !select(shares_device).empty()) {
    info.allows_stamps = false;
    info.no_stamps = "a second context on the GPU";
  }
  DeviceQueues& queues = contexts_.queues_of(info.device.id, info.queues);
  return contexts_.add(std::make_shared<Context>(vendor, handle, std::move(info), queues,
                                                 current_settings().pool_pairs));
}

TimedLaunch* ContextManager::grow_pool(Context& context) {
  // A pool that grows by this much is not being drained often enough.
  constexpr uint32_t kPairsPerWakeUp = 256;
  if (context.pool.is_at_capacity() || context.pool.was_refused()) return nullptr;
  const ErrnoCancelGuard guard;
  const RelaxedCaptureMode relaxed(context.vendor);
  TimedLaunch* batch = context.pool.create_batch(context.vendor, context.handle);
  if (context.pool.size() % kPairsPerWakeUp == 0) drain_thread_.wake();
  if (context.pool.was_refused()) {
    warnings_.warn("the driver refuses to create more events, so some launches are not timed");
  }
  return batch;
}

Contexts::List ContextManager::select(const Filter& filter) const {
  Contexts::List contexts = contexts_.all();
  std::erase_if(contexts,
                [&](const auto& context) { return context->retired || !filter(*context); });
  return contexts;
}

// The drain thread must be paused, so that it is not reading their events at this moment.
void ContextManager::retire(const Contexts::List& contexts) {
  for (const auto& context : contexts) {
    context->retired = true;
    ids_.forget_graphs_of(context->serial);
    Generation::invalidate_handles();
  }
}

void ContextManager::drain_and_retire(const Filter& will_end) {
  const ErrnoCancelGuard guard;
  const Contexts::List contexts = select(will_end);
  for (const auto& context : contexts) context->is_ending = true;
  const auto is_idle = [](const auto& context) { return context->is_idle(); };
  const Deadline deadline = std::chrono::steady_clock::now() + kPendingWorkWait;
  while (!contexts.empty()) {
    {
      DrainThread::Pause pause(drain_thread_);
      if (!pause.drain() || std::ranges::all_of(contexts, is_idle) ||
          std::chrono::steady_clock::now() > deadline) {
        return retire(contexts);
      }
    }
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
}

void ContextManager::with_drain_paused(const std::function<void()>& call) {
  const DrainThread::Pause pause(drain_thread_);
  call();
}

void ContextManager::release_primary(const std::function<void()>& release,
                                     const Filter& has_ended) {
  const ErrnoCancelGuard guard;
  const std::lock_guard lock(primary_mutex_);
  DrainThread::Pause pause(drain_thread_);
  pause.drain();
  release();
  retire(select(has_ended));
}

void ContextManager::retain_primary(const std::function<void()>& retain) {
  const std::lock_guard lock(primary_mutex_);
  retain();
}

}  // namespace gtime
