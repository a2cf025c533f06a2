#include "graph/launch_order.hpp"

#include "base/guards.hpp"

namespace gtime {

void LaunchOrder::bind(GraphEditor& editor, const std::shared_ptr<Context>& context) {
  if (context_ == context) return;
  if (context_) throw CannotInstrument{WholeReason::several_contexts};
  // Without timing, it blocks no queue.
  fence_ = context->replays.take_event(EventKind::untimed);
  if (fence_ == nullptr) throw CannotInstrument();
  editor_ = &editor;
  context_ = context;
}

void LaunchOrder::release() {
  if (fence_ != nullptr)
    context_->replays.give_back(std::array{std::exchange(fence_, nullptr)}, EventKind::untimed);
}

bool LaunchOrder::can_use(const Stream& stream) const {
  return fence_ != nullptr && !context_->retired && context_->vendor.runs_now(stream.handle);
}

void LaunchOrder::before_instrumented(const Stream& stream) const {
  if (last_ != Last::nothing && !is_last(stream)) editor_->order_behind(stream.handle, fence_);
}

void LaunchOrder::after_instrumented(const Stream& stream) {
  last_ = Last::instrumented;
  stream_uid_ = stream.uid;
  if (!context_->vendor.record(fence_, stream.handle)) editor_->await(stream.handle);
}

void LaunchOrder::before_original(const Stream& stream) const {
  if (last_ != Last::instrumented || is_last(stream)) return;
  const ErrnoCancelGuard guard;
  if (can_use(stream)) editor_->order_behind(stream.handle, fence_);
}

void LaunchOrder::after_original(const Stream& stream, bool is_sample_wanted) {
  last_ = Last::unfenced;
  stream_uid_ = stream.uid;
  if (!is_sample_wanted) return;
  const ErrnoCancelGuard guard;
  if (can_use(stream) && context_->vendor.record(fence_, stream.handle)) last_ = Last::original;
}

}  // namespace gtime
