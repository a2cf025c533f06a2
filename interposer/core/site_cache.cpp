#include "core/site_cache.hpp"

#include <algorithm>

#include "core/manners.hpp"
#include "core/transfer.hpp"
#include "os/host.hpp"

namespace gtime {
namespace {

// 6 MiB. A program with ever new shapes starts afresh here.
constexpr size_t kMaxSites = 32768;

uint64_t lane_of(const Context& context, const StreamInfo& stream, int32_t thread_id) {
  // Old drivers give the default streams no ids.
  const uint64_t id = stream.kind == StreamKind::per_thread ? thread_id : stream.driver_id;
  return (context.serial * 4 + static_cast<uint64_t>(stream.kind)) * 0x9E3779B97F4A7C15 + id;
}

std::optional<Reason> exclusion(const KernelState& kernel, const Device& device, Origin origin,
                                const Settings& settings) {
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

SiteCache::SiteCache(Session& owner)
    : session(owner),
      outbox(owner.outboxes.acquire()),
      random(unix_now_ns() ^ uint64_t{static_cast<uint32_t>(this_thread_id())} << 40),
      thread_id(this_thread_id()),
      origins(owner) {}

SiteCache::~SiteCache() {
  for (Lease& lease : leases_) lease.context->pool.give_back(lease.spare);
  outbox.release();
}

void SiteCache::forget(uint64_t epoch) {
  epoch_ = epoch;
  recent_ = {};
  // Assigned, not cleared: clearing costs as much as the table was ever large.
  sites_ = decltype(sites_)();
  streams_ = decltype(streams_)();
  kernels_ = decltype(kernels_)();
  leases_.remove_if([](const Lease& lease) { return lease.context->retired.load(); });
}

SiteCache::Entry* SiteCache::search(const Key& key) {
  const auto known = sites_.find(key);
  return known != sites_.end() ? &*known : nullptr;
}

Site* SiteCache::find(Vendor& vendor, const Launch& launch, const StreamKey& stream) {
  if (const uint64_t epoch = session.epoch(); epoch != epoch_) forget(epoch);
  const Origin origin = origins.current();
  const Key key = key_of(vendor, launch, origin);
  // The stream's handle may have been given to a new one.
  Entry* known = search(key);
  if (known != nullptr && known->second.stream_key == stream) return &known->second;
  const Unobtrusive unobtrusive;
  const BesideCapture beside_capture(vendor);
  if (std::max(sites_.size(), streams_.size()) >= kMaxSites) forget(epoch_);
  const std::optional<Site> site = describe(vendor, launch, stream, origin);
  return site ? &(sites_[key] = *site) : nullptr;
}

std::optional<Site> SiteCache::describe(Vendor& vendor, const Launch& launch, const StreamKey& key,
                                        Origin origin) {
  const KnownStream* stream = find_stream(vendor, launch.stream, key);
  if (stream == nullptr) return std::nullopt;
  const Context& context = *stream->lease->context;
  KnownKernel& known = find_kernel(vendor, launch, context);
  KernelState& kernel = *known.state;
  const Device& device = context.info.device;

  Site site{.turn = stream->turn,
            .trail = stream->trail,
            .kernel_id = static_cast<uint16_t>(kernel.id),
            .submission = submission_of(launch, context.info),
            .origin = origin,
            .lease = stream->lease,
            .stream_key = key,
            .lane = stream->lane,
            .kernel = &kernel,
            .stream = stream->id};
  static_cast<Tally&>(site) =
      tally_of(kernel, device, {.stream = stream->id, .shape = launch.shape}, origin);
  if (site.excluded || launch.kind != WorkKind::kernel) return site;
  const bool is_first = std::exchange(known.loaded_on_device, device.id) != device.id;
  site.call_loads = load(vendor, launch.work, context, site.row) && is_first;
  site.lacks_resources = known.described_on_device != device.id;
  return site;
}

void SiteCache::note_resources(Vendor& vendor, WorkHandle kernel, Site& site) {
  site.lacks_resources = false;
  const Unobtrusive unobtrusive;
  const Context& context = *site.lease->context;
  const uint32_t device = context.info.device.id;
  if (std::exchange(kernels_[kernel].described_on_device, device) == device) return;
  const BesideCapture beside_capture(vendor);
  if (const std::optional<Resources> taken = vendor.resources(kernel, context.handle)) {
    session.catalog.add_resources({site.kernel->id, device, *taken});
  }
}

Tally SiteCache::tally_in_graph(const Site& graph, KernelState& kernel, const Shape& shape,
                                uint32_t stack) {
  Origin origin = graph.origin;
  if (stack != 0) origin.stack = stack & Origin::kIdMask;
  return tally_of(kernel, graph.lease->context->info.device,
                  {.stream = graph.stream, .shape = shape, .graph = graph.kernel->id}, origin);
}

Tally SiteCache::tally_of(KernelState& kernel, const Device& device, Row row, Origin origin) {
  const Settings& settings = session.settings;
  const std::optional<Reason> excluded = exclusion(kernel, device, origin, settings);
  row.range = origin.range;
  row.stack = origin.stack;
  if (excluded) row = {.graph = row.graph};
  row.kernel = kernel.id;
  row.device = device.id;
  row = session.catalog.row(row);
  // A copy of one size says nothing of another.
  const uint32_t later_one_in = kernel.is_transfer ? 1 : settings.sample_one_in;
  // A graph's kernels are sampled together, a replay at a time.
  Stratum* stratum = settings.samples() && !excluded && row.graph == 0
                         ? &session.catalog.stratum(row, later_one_in)
                         : nullptr;
  return {.counter = &outbox.counter(row.id, row.stream, stratum),
          .stratum = stratum,
          .limited = settings.skip > 0 || settings.max_timed ? &kernel : nullptr,
          .excluded = excluded,
          .row = row.id};
}

// Otherwise the launch would load the code inside its bracket.
bool SiteCache::load(Vendor& vendor, WorkHandle kernel, const Context& context, uint32_t row) {
  const int64_t began_ns = monotonic_now_ns();
  if (!vendor.load_kernel(kernel, context.handle)) return true;
  session.ledger.add({.loads = {{row, monotonic_now_ns() - began_ns}}});
  return false;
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
  // The budget will know better once it has seen which of them are busy.
  Context& context = *lease.context;
  if (id > context.newest_stream && id > context.newest_stream.exchange(id) &&
      ++context.streams == context.info.queues + 1) {
    session.sampler.has_unjudged_crowd = true;
  }
  StreamTurn& turn = info->shares_order ? context.turn : session.turn(id != 0 ? id : lane);
  turn.join(thread_id);
  Trail& trail = session.trails.open(id, context.serial);
  if (session.settings.hang_after_ns && id != 0 && info->kind != StreamKind::per_thread)
    session.scout.add(handle, trail);
  return &(streams_[key] = {&lease, &turn, &trail, lane, id});
}

Lease& SiteCache::find_lease(Vendor& vendor, ContextHandle handle, StreamHandle stream) {
  std::shared_ptr<Context> context = session.contexts.find(handle);
  if (!context) {
    const std::lock_guard lock(session.device_life_mutex);
    ContextInfo info = vendor.describe_context(handle, stream);
    session.finish_before_exit_of(vendor);
    info.device.corrections = {kFixedCost, info.launches_block ? kBlockingCall : kHostWait};
    info.device.id = session.catalog.device(info.device);
    context = session.contexts.add(
        std::make_shared<Context>(vendor, handle, std::move(info), session.settings.pool_pairs));
  }
  const auto held = std::ranges::find(leases_, context, &Lease::context);
  return held != leases_.end() ? *held : leases_.emplace_back(Lease{std::move(context)});
}

SiteCache::KnownKernel& SiteCache::find_kernel(Vendor& vendor, const Launch& launch,
                                               const Context& context) {
  KnownKernel& known = kernels_[launch.work];
  if (known.state != nullptr) return known;
  if (launch.kind == WorkKind::graph) {
    known.state = &session.catalog.graph(launch.work, context.serial);
  } else if (is_transfer(launch.kind)) {
    known.state = &session.catalog.transfer(describe_transfer(launch.work));
  } else {
    known.state = &session.catalog.kernel(vendor.kernel_name(launch.work, launch.stream));
  }
  return known;
}

}  // namespace gtime
