#include "core/site_cache.hpp"

#include <algorithm>

#include "core/manners.hpp"
#include "record/host.hpp"

namespace gtime {
namespace {

// 4 MiB. A program with ever new shapes starts afresh here.
constexpr size_t kMaxSites = 32768;

uint64_t lane_of(const Context& context, const StreamInfo& stream, int32_t thread_id) {
  // Old drivers give the default streams no ids.
  const uint64_t id = stream.kind == StreamKind::per_thread ? thread_id : stream.driver_id;
  return (context.serial * 4 + static_cast<uint64_t>(stream.kind)) * 0x9E3779B97F4A7C15 + id;
}

std::optional<Reason> exclusion(const KernelState& kernel, const Device& device,
                                const Settings& settings) {
  if (!kernel.admitted) return Reason::name_filter;
  if (!settings.devices.empty() && std::ranges::count(settings.devices, device.ordinal) == 0) {
    return Reason::device_filter;
  }
  return std::nullopt;
}

}  // namespace

SiteCache::SiteCache(Session& owner)
    : session(owner), outbox(owner.outboxes.acquire()), thread_id(this_thread_id()) {}

SiteCache::~SiteCache() {
  for (Lease& lease : leases_) lease.context->pool.give_back(lease.spare);
  outbox.release();
}

void SiteCache::forget(uint64_t epoch) {
  epoch_ = epoch;
  // Assigned, not cleared: clearing costs as much as the table was ever large.
  sites_ = decltype(sites_)();
  streams_ = decltype(streams_)();
  kernels_ = decltype(kernels_)();
  leases_.remove_if([](const Lease& lease) { return lease.context->retired.load(); });
}

Site* SiteCache::add(Vendor& vendor, const Launch& launch, const Key& key) {
  const Unobtrusive unobtrusive;
  const BesideCapture beside_capture(vendor);
  if (sites_.size() >= kMaxSites) forget(epoch_);
  const KnownStream* stream = find_stream(vendor, launch.stream, key.stream);
  if (stream == nullptr) return nullptr;
  const Context& context = *stream->lease->context;
  KernelState& kernel = find_kernel(vendor, launch, context);

  const std::optional<Reason> excluded = exclusion(kernel, context.info.device, session.settings);
  // Otherwise the launch would load the code inside its bracket.
  if (!excluded && launch.kind == WorkKind::kernel) vendor.load_kernel(launch.work, context.handle);
  const uint32_t row = session.catalog.row({.kernel = kernel.id,
                                            .device = context.info.device.id,
                                            .stream = excluded ? 0 : stream->id,
                                            .shape = excluded ? Shape{} : launch.shape});
  return &(sites_[key] = {.counter = &outbox.counter(row),
                          .kernel = &kernel,
                          .lease = stream->lease,
                          .turn = &session.turn(stream->id != 0 ? stream->id : stream->lane),
                          .lane = stream->lane,
                          .row = row,
                          .stream = stream->id,
                          .excluded = excluded});
}

const SiteCache::KnownStream* SiteCache::find_stream(Vendor& vendor, StreamHandle handle,
                                                     const StreamKey& key) {
  if (const auto known = streams_.find(key); known != streams_.end()) return &known->second;
  const std::optional<StreamInfo> info = vendor.describe_stream(handle);
  if (!info) return nullptr;
  Lease& lease = find_lease(vendor, info->context, handle);
  const uint64_t lane = lane_of(*lease.context, *info, thread_id);
  const uint32_t id = session.catalog.stream(
      lane,
      {.device = lease.context->info.device.id, .kind = info->kind, .driver_id = info->driver_id});
  return &(streams_[key] = {&lease, lane, id});
}

Lease& SiteCache::find_lease(Vendor& vendor, ContextHandle handle, StreamHandle stream) {
  std::shared_ptr<Context> context = session.contexts.find(handle);
  if (!context) {
    const std::lock_guard lock(session.device_life_mutex);
    ContextInfo info = vendor.describe_context(handle, stream);
    if (!info.launches_block) info.device.corrections = {"host_wait"};
    info.device.id = session.catalog.device(info.device);
    context = session.contexts.add(
        std::make_shared<Context>(vendor, handle, std::move(info), session.settings.pool_pairs));
  }
  const auto held = std::ranges::find(leases_, context, &Lease::context);
  return held != leases_.end() ? *held : leases_.emplace_back(Lease{std::move(context)});
}

KernelState& SiteCache::find_kernel(Vendor& vendor, const Launch& launch, const Context& context) {
  KernelState*& kernel = kernels_[launch.work];
  if (kernel == nullptr) {
    kernel = launch.kind == WorkKind::graph
                 ? &session.catalog.graph(launch.work, context.serial)
                 : &session.catalog.kernel(vendor.kernel_name(launch.work));
  }
  return *kernel;
}

}  // namespace gtime
