#include "timing/context.hpp"

#include "vendor/generation.hpp"

namespace gtime {

Context::Context(Vendor& owner, ContextHandle context_handle, ContextInfo context_info,
                 DeviceQueues& device_queues, uint32_t pool_pairs)
    : vendor(owner),
      handle(context_handle),
      info(std::move(context_info)),
      serial(++last_serial_),
      queues(device_queues),
      stamps(owner, handle, info, pool_pairs),
      pool(*this, pool_pairs, stamps.slots()),
      host_waits(owner, handle),
      reader(owner, handle, pool, stamps, info),
      replays(owner, handle, info.costs, stamps),
      timestamps(owner, handle, pool, info) {}

Calibration Context::calibration() const {
  Calibration calibration = reader.calibration();
  if (info.timestamps != nullptr && !has_timestamps())
    calibration.no_stamps = info.timestamps->why_off();
  return calibration;
}

void Context::notice_unseen_end() {
  if (info.late_id && !retired && vendor.context_id(handle) != info.late_id &&
      !retired.exchange(true))
    Generation::invalidate_handles();
}

std::shared_ptr<Context> Contexts::find(ContextHandle handle) const {
  const std::lock_guard lock(mutex_);
  for (const auto& context : contexts_) {
    if (context->handle == handle && !context->retired) return context;
  }
  return nullptr;
}

std::shared_ptr<Context> Contexts::add(std::shared_ptr<Context> context) {
  const std::lock_guard lock(mutex_);
  return contexts_.emplace_back(std::move(context));
}

Contexts::List Contexts::all() const {
  const std::lock_guard lock(mutex_);
  return contexts_;
}

Contexts::List Contexts::take_unused() {
  List unused;
  const std::lock_guard lock(mutex_);
  std::erase_if(contexts_, [&](const auto& context) {
    if (!context->retired || context.use_count() > 1) return false;
    unused.push_back(context);
    return true;
  });
  return unused;
}

DeviceQueues& Contexts::queues_of(uint32_t device, std::optional<uint32_t> queues) {
  const std::lock_guard lock(mutex_);
  const auto [entry, is_new] = queues_.try_emplace(device, queues);
  if (is_new) {
    entry->second.next = first_queues_;
    first_queues_ = &entry->second;
  }
  return entry->second;
}

}  // namespace gtime
