#include "lookup/launch_cache.hpp"

#include <algorithm>

#include "base/guards.hpp"
#include "base/hash.hpp"
#include "os/host.hpp"
#include "results/row_tag.hpp"
#include "vendor/generation.hpp"
#include "vendor/late_start.hpp"
#include "vendor/transfer.hpp"

namespace gtime {
namespace {

// 6 MiB. A program with ever new shapes starts afresh here.
constexpr size_t kMaxLaunches = 32768;

std::optional<Reason> exclusion(const KernelState& kernel, const Device& device, Origin origin) {
  const Settings& settings = current_settings();
  if (!kernel.admitted) return Reason::name_filter;
  if (!settings.devices.empty() && std::ranges::count(settings.devices, device.ordinal) == 0) {
    return Reason::device_filter;
  }
  return origin.exclusion();
}

Submission submission_of(const Launch& launch, const ContextInfo& context) {
  if (launch.kind == WorkKind::kernel) {
    return context.launches_block ? Submission::blocking : Submission::at_end_of_call;
  }
  if (launch.kind == WorkKind::graph) return Submission::during_call;
  return launch.may_wait || context.launches_block ? Submission::waited_for
                                                   : Submission::at_end_of_call;
}

}  // namespace

LaunchCache::~LaunchCache() {
  for (LocalPool& local_pool : local_pools_) local_pool.context->pool.give_back(local_pool.spare);
  buffer_.release();
}

void LaunchCache::forget(uint64_t epoch) {
  epoch_ = epoch;
  recent_ = {};
  last_ = nullptr;
  // Assigned, not cleared: clearing costs as much as the table was ever large.
  launches_ = decltype(launches_)();
  streams_ = decltype(streams_)();
  kernels_ = decltype(kernels_)();
  local_pools_.remove_if(
      [](const LocalPool& local_pool) { return local_pool.context->retired.load(); });
}

LaunchCache::Entry* LaunchCache::search(const Key& key) {
  const auto known = launches_.find(key);
  return known != launches_.end() ? &*known : nullptr;
}

LaunchCache::Entry* LaunchCache::find_unexpected(const Key& key) {
  Entry*& recent = recent_[Hash()(key) >> (64 - kRecentBits)];
  if (recent == nullptr || recent->first != key) {
    Entry* known = search(key);
    if (known == nullptr) return nullptr;
    recent = known;
  }
  if (last_ != nullptr) last_->second.usual_next = recent;
  return recent;
}

CachedLaunch* LaunchCache::find(Vendor& vendor, const Launch& launch, Origin origin,
                                const StreamKey& stream) {
  if (const auto used = began_late ? streams_.find(stream) : streams_.end(); used != streams_.end())
    used->second.local_pool->context->notice_unseen_end();
  if (const uint64_t epoch = Generation::handle_epoch(); epoch != epoch_) forget(epoch);
  const Key key = key_of(vendor, launch, origin);
  // The stream's handle may have been given to a new one.
  Entry* known = search(key);
  if (known != nullptr && known->second.stream_key == stream) return &known->second;
  const ErrnoCancelGuard guard;
  const RelaxedCaptureMode relaxed(vendor);
  if (std::max(launches_.size(), streams_.size()) >= kMaxLaunches) forget(epoch_);
  const std::optional<CachedLaunch> cached = describe(vendor, launch, stream, origin);
  return cached ? &(launches_[key] = {{}, *cached}) : nullptr;
}

const LaunchCache::KnownStream* LaunchCache::find_stream(Vendor& vendor, StreamHandle handle) {
  if (const uint64_t epoch = Generation::handle_epoch(); epoch != epoch_) forget(epoch);
  if (streams_.size() >= kMaxLaunches) forget(epoch_);
  const RelaxedCaptureMode relaxed(vendor);
  const std::optional<StreamKey> key = vendor.identify(handle);
  return key ? find_stream(vendor, handle, *key) : nullptr;
}

std::optional<Reason> LaunchCache::refill(LocalPool& local_pool) {
  EventPool& pool = local_pool.context->pool;
  local_pool.spare = pool.take_batch();
  if (local_pool.spare == nullptr)
    local_pool.spare = tables_.contexts.grow_pool(*local_pool.context);
  if (local_pool.spare != nullptr) return std::nullopt;
  return pool.was_refused() ? Reason::event_failed : Reason::pool_empty;
}

std::optional<CachedLaunch> LaunchCache::describe(Vendor& vendor, const Launch& launch,
                                                  const StreamKey& key, Origin origin) {
  const KnownStream* stream = find_stream(vendor, launch.stream, key);
  if (stream == nullptr) return std::nullopt;
  const Context& context = *stream->local_pool->context;
  KnownKernel& known = find_kernel(vendor, launch, context);
  KernelState& kernel = *known.state;
  const Device& device = context.info.device;

  CachedLaunch cached{.stream_lock = stream->lock,
                      .stream_state = stream->state,
                      .history = stream->history,
                      .kernel_id = static_cast<uint16_t>(kernel.id),
                      .submission = submission_of(launch, context.info),
                      .origin = origin,
                      .local_pool = stream->local_pool,
                      .stream_key = key,
                      .waits = stream->waits,
                      .kernel = &kernel,
                      .stream = stream->id};
  const uint32_t variant = launch.kind == WorkKind::kernel
                               ? tables_.ids.variant(kernel.id, context.serial, launch.work)
                               : 0;
  const Row row{.stream = stream->id, .shape = launch.shape, .variant = variant};
  static_cast<CachedRow&>(cached) = find_row(kernel, device, row, origin);
  // A row's first launches cost more to time, and a decoder's products have a new size each token.
  cached.row_state = &tables_.streams.state_of_row(
      origin.call == 0 ? without_tag(cached.row)
                       : define_row(kernel, device, row, origin.without_call()).id);
  if (cached.excluded || launch.kind != WorkKind::kernel) return cached;
  const bool is_first = std::exchange(known.loaded_on_device, device.id) != device.id;
  cached.may_load_code = load(vendor, launch.work, context, cached.row) && is_first;
  // A kernel that runs only once has a stack too, and so do some of the rows that do.
  constexpr uint64_t kRowsPerFirstStack = 12;
  if (is_first || (mix(0, cached.row) >> 32) % kRowsPerFirstStack == 0)
    cached.stack_countdown.left = 1;
  cached.lacks_resources = known.described_on_device != device.id;
  return cached;
}

void LaunchCache::note_resources(Vendor& vendor, WorkHandle kernel, CachedLaunch& cached) {
  cached.lacks_resources = false;
  const ErrnoCancelGuard guard;
  const Context& context = *cached.local_pool->context;
  const uint32_t device = context.info.device.id;
  if (std::exchange(kernels_[kernel].described_on_device, device) == device) return;
  const RelaxedCaptureMode relaxed(vendor);
  if (const std::optional<Resources> used = vendor.resources(kernel, context.handle)) {
    const uint32_t id = cached.kernel->id;
    tables_.ids.add_resources({id, device, *used, tables_.ids.variant(id, context.serial, kernel)});
  }
}

std::pair<const KernelState*, CachedRow> LaunchCache::find_row_in_graph(
    const CachedLaunch& graph, const std::string& name, const std::optional<Resources>& resources,
    const Shape& shape, CaptureOrigin capture) {
  KernelState& kernel = tables_.ids.kernel(name);
  const Device& device = graph.local_pool->context->info.device;
  Origin origin = graph.origin;
  if (capture.stack != 0) origin.stack = capture.stack & Origin::kStackMask;
  origin.call = capture.call & CallMark::kMask;
  const CachedRow cached = find_row(
      kernel, device, {.stream = graph.stream, .shape = shape, .graph = graph.kernel->id}, origin);
  if (resources) tables_.ids.add_resources({kernel.id, device.id, *resources});
  return {&kernel, cached};
}

std::pair<const KernelState*, CachedRow> LaunchCache::find_row_in_graph(const CachedLaunch& graph,
                                                                        const Launch& transfer) {
  KernelState& kernel = tables_.ids.transfer(describe_transfer(transfer.work));
  const Row row{.stream = graph.stream, .shape = transfer.shape, .graph = graph.kernel->id};
  return {&kernel, find_row(kernel, graph.local_pool->context->info.device, row, graph.origin)};
}

Row LaunchCache::define_row(const KernelState& kernel, const Device& device, Row row,
                            Origin origin) {
  row.range = origin.range;
  row.stack = origin.stack;
  const CallMark call{static_cast<uint32_t>(origin.call)};
  row.call = call.id();
  row.starts_call = call.starts_call() && !kernel.is_transfer;
  if (exclusion(kernel, device, origin)) row = {.graph = row.graph};
  row.kernel = kernel.id;
  row.device = device.id;
  return tables_.ids.row(row);
}

CachedRow LaunchCache::find_row(KernelState& kernel, const Device& device, Row row, Origin origin) {
  const Settings& settings = current_settings();
  const std::optional<Reason> excluded = exclusion(kernel, device, origin);
  row = define_row(kernel, device, row, origin);
  // A copy of one size says nothing of another.
  const uint32_t later_one_in = kernel.is_transfer ? 1 : settings.sample_one_in;
  // A graph's kernels are sampled together, a replay at a time.
  Stratum* stratum = settings.samples() && !excluded && row.graph == 0
                         ? &strata_.find(row, later_one_in)
                         : nullptr;
  const uint32_t id = with_tag(row.id, recording_.row_tag);
  // gtime attach must not use up what the process's own run has yet to time.
  const bool spares_limits = is_only_attached(id) && Attachment::shares_settings;
  const bool is_limited = (settings.skip > 0 || settings.max_timed) && !spares_limits;
  return {.counter = &buffer_.counter(id, row.stream, stratum),
          .stratum = stratum,
          .limited_kernel = is_limited ? &kernel : nullptr,
          .excluded = excluded,
          .row = id};
}

// Otherwise the launch would load the code inside its bracket.
bool LaunchCache::load(Vendor& vendor, WorkHandle kernel, const Context& context, uint32_t row) {
  const int64_t began_ns = monotonic_now_ns();
  if (!vendor.load_kernel(kernel, context.handle)) return true;
  results_.add({.loads = {{row, monotonic_now_ns() - began_ns}}});
  return false;
}

const LaunchCache::KnownStream* LaunchCache::find_stream(Vendor& vendor, StreamHandle handle,
                                                         const StreamKey& key) {
  if (const auto known = streams_.find(key); known != streams_.end()) return &known->second;
  const std::optional<StreamInfo> info = vendor.describe_stream(handle);
  if (!info) return nullptr;
  const std::shared_ptr<Context> context = tables_.contexts.open(vendor, info->context, handle);
  const auto held = std::ranges::find(local_pools_, context, &LocalPool::context);
  LocalPool& local_pool =
      held != local_pools_.end() ? *held : local_pools_.emplace_back(LocalPool{context});
  return &(streams_[key] = {tables_.streams.open(*context, handle, *info, this_thread_id()),
                            &local_pool});
}

LaunchCache::KnownKernel& LaunchCache::find_kernel(Vendor& vendor, const Launch& launch,
                                                   const Context& context) {
  KnownKernel& known = kernels_[launch.work];
  if (known.state != nullptr) return known;
  if (launch.kind == WorkKind::graph) {
    known.state = &tables_.ids.graph(launch.work, context.serial);
  } else if (is_transfer(launch.kind)) {
    known.state = &tables_.ids.transfer(describe_transfer(launch.work));
  } else {
    known.state = &tables_.ids.kernel(vendor.kernel_name(launch.work, launch.stream));
  }
  return known;
}

}  // namespace gtime
