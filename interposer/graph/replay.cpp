#include "graph/replay.hpp"

#include "core/manners.hpp"
#include "graph/gate.hpp"
#include "graph/idle.hpp"
#include "os/host.hpp"

namespace gtime {
namespace {

using Last = TrackedGraph::Order::Last;

// An original takes one place in the driver's queue of 1,024, and a twin one for each node. A
// launch that finds no room waits for the GPU.
constexpr uint32_t kQueueRoom = 900;
// A wait for the GPU lasts no longer than this and two replays, and than can be paid for.
constexpr int64_t kLongestWaitNs = 250'000'000;
constexpr int64_t kShortestWaitNs = 1'000'000;
// A GPU that is fewer stamps behind the host has had to wait for it.
constexpr size_t kMinLeadStamps = 128;

bool passes(WholeReason reason) {
  return reason == WholeReason::memory_cap || reason == WholeReason::device_memory ||
         reason == WholeReason::gpu_busy;
}

}  // namespace

void order_behind_twin(Vendor& vendor, TrackedGraph& graph, StreamHandle stream) noexcept {
  const TrackedGraph::Order& order = graph.order;
  if (order.last != Last::twin || order.context->retired) return;
  const Unobtrusive unobtrusive;
  if (vendor.runs_now(stream)) order.copier->order_behind(stream, order.fence);
}

template <class Work>
void ReplayScope::guarded(const Work& work) noexcept {
  const int program_errno = errno;
  inside_hook = true;
  try {
    work();
  } catch (const WholeOnly& whole) {
    due_ = Due::no;
    graph_->retire(whole.reason);
  } catch (const std::exception& error) {
    due_ = Due::no;
    cache_ = nullptr;
    if (Session* session = Session::current()) session->give_up(error.what());
  }
  inside_hook = false;
  errno = program_errno;
}

ReplayScope::ReplayScope(Vendor& vendor, const Launch& launch) noexcept
    : vendor_(vendor), launch_(launch), registry_(GraphRegistry::current()) {
  if (registry_ != nullptr) graph_ = registry_->find(launch.work);
  if (graph_) lock_ = std::unique_lock(graph_->mutex);
  if (!Generation::is_bypass(Generation::now())) guarded([&] { look_up(); });
}

void ReplayScope::look_up() {
  const Site* site = look_up_site(vendor_, launch_);
  if (site == nullptr) return;
  cache_ = thread_cache;
  site_ = *site;
  context_ = site->lease->context;
  if (!graph_) return;
  roster_ = &graph_->roster(*cache_, site_);
  if (graph_->whole_reason() || !roster_->has_admitted()) return;
  check_twin_is_safe();
  due_ = sample_due();
}

void ReplayScope::check_twin_is_safe() {
  const Layout& layout = graph_->layout();
  TrackedGraph::Order& order = graph_->order;
  if (!order.context) order.context = context_;
  if (order.context != context_ ||
      (layout.context != nullptr && layout.context != context_->handle)) {
    throw WholeOnly{WholeReason::several_contexts};
  }
  if (context_->info.launches_block) throw WholeOnly{WholeReason::blocking_launches};
  if (site_.kernel->is_folded) throw WholeOnly{WholeReason::graph_limit};
  if (graph_->commands > kQueueRoom &&
      (layout.waits_for_outside || cache_->uses_several_contexts())) {
    throw WholeOnly{WholeReason::too_large};
  }
  order.copier = &graph_->reader.copier();
}

ReplayScope::Due ReplayScope::sample_due() const {
  if (cache_->session.phase() != Session::Phase::timing || launch_.untimeable) return Due::no;
  const Pace& pace = graph_->pace;
  if (registry_->settings.graphs == GraphMode::every && !graph_->setback) return Due::earned;
  if (graph_->kernels_left == Roster::Left::none) return Due::no;
  if (pace.has_earned_sample()) return Due::earned;
  if (pace.wants_early_sample() && allowance_ns() > 0) return Due::early;
  // A graph earns samples by its time, so that is read even when there is no allowance.
  return graph_->order.last == Last::nothing ? Due::reading : Due::no;
}

int64_t ReplayScope::allowance_ns() const {
  return registry_->allowance.available_ns(!graph_->pace.has_had_sample(), monotonic_now_ns());
}

Deadline ReplayScope::end_of_patience() const {
  const Pace& pace = graph_->pace;
  int64_t wait_ns = kLongestWaitNs + 2 * pace.times->original_ns;
  if (registry_->settings.graphs != GraphMode::every) {
    wait_ns = std::clamp(due_ == Due::early ? allowance_ns() : pace.earned_ns(), kShortestWaitNs,
                         wait_ns);
  }
  return std::chrono::steady_clock::now() + std::chrono::nanoseconds(wait_ns);
}

bool ReplayScope::queue_has_room() const {
  return context_->replays.commands_in_flight() + graph_->commands <= kQueueRoom;
}

bool ReplayScope::run_twin(const Launcher& launcher) noexcept {
  if (due_ == Due::no || due_ == Due::reading) return false;
  const Settings& settings = registry_->settings;
  const bool times_every = settings.graphs == GraphMode::every;
  // --max-timed may want nothing but the first replay.
  const Last last = graph_->order.last;
  const bool is_ordered = last == Last::fenced_original ||
                          (last == Last::nothing && (times_every || settings.max_timed)) ||
                          (last == Last::twin && times_every);
  // Another graph's twin is in the way, and will soon have gone.
  const bool is_crowded = !times_every && graph_->commands <= kQueueRoom && !queue_has_room();
  if (!is_ordered || graph_->order.has_upload || is_crowded || !graph_->can_build_twin())
    return false;
  const Unobtrusive unobtrusive;
  guarded([&] { attempt_twin(launcher); });
  due_ = Due::no;
  return twin_ran_;
}

void ReplayScope::attempt_twin(const Launcher& launcher) {
  const BesideCapture beside_capture(vendor_);
  const int64_t began_ns = monotonic_now_ns();
  Replay replay{
      .times = graph_->pace.times,
      .graph_row = site_.row,
      .is_budgeted = due_ == Due::earned && registry_->settings.graphs != GraphMode::every,
      .commands = graph_->commands,
      .earlier_replays = graph_->pace.times->replays};
  int64_t spent_ns = 0;
  try {
    if (!graph_->has_twin()) {
      await_idle_context(*graph_->order.copier, *context_, launch_.stream, end_of_patience());
      graph_->build_twin(*context_);
    } else if (!queue_has_room()) {
      await_idle_stream(*graph_->order.copier, launch_.stream, end_of_patience());
    }
    replay.preparing_ns = monotonic_now_ns() - began_ns;
    Twin& twin = graph_->twin();
    if (!prepare_fence() || !launch_twin(twin, replay, launcher)) throw WholeOnly();
    graph_->setback.reset();
    // The first twin is kept, so its building says nothing of the next sample.
    const int64_t lasting_ns = graph_->pace.has_had_sample() ? replay.preparing_ns : 0;
    replay.weight = graph_->pace.note_twin(lasting_ns + replay.call.call_ns);
    // The GPU spends about as long on the stamps as the host does.
    spent_ns = replay.preparing_ns + 2 * replay.call.call_ns;
    count_twin(twin, replay);
    context_->replays.submit(std::move(replay));
    graph_->trim();
  } catch (const WholeOnly& whole) {
    context_->replays.give_back(replay.events);
    if (!passes(whole.reason)) throw;
    graph_->setback = whole.reason;
    spent_ns = monotonic_now_ns() - began_ns;
    context_->replays.add_vain_wait(spent_ns);
    // The next attempt is then earned with enough to wait for longer.
    graph_->pace.note_miss(3 * spent_ns);
  }
  if (due_ == Due::early) registry_->allowance.spend(spent_ns, monotonic_now_ns());
}

bool ReplayScope::prepare_fence() {
  if (graph_->order.fence != nullptr) return true;
  const std::vector<EventHandle> events = context_->replays.take_events(1);
  if (!events.empty()) graph_->order.fence = events[0];
  return !events.empty();
}

bool ReplayScope::launch_twin(Twin& twin, Replay& replay, const Launcher& launcher) {
  TrackedGraph::Order& order = graph_->order;
  StreamHandle stream = launch_.stream;
  replay.events = context_->replays.take_events(Replay::kFirstStamp + twin.stamp_count());
  if (replay.events.empty()) return false;
  const std::span<const EventHandle> stamps = std::span(replay.events).subspan(Replay::kFirstStamp);
  const auto record = [&](EventHandle event) { return vendor_.record(event, stream); };

  const StreamTurn::Passage passage(*site_.turn);
  replay.call = {.stream = site_.stream,
                 .thread = cache_->thread_id,
                 .call_start_ns = monotonic_now_ns(),
                 .range_visits = cache_->origins.range_visits()};
  if (order.last != Last::nothing) order.copier->order_behind(stream, order.fence);
  if (!record(replay.events[Replay::kBegin])) return false;
  twin.set_events(stamps);
  twin.upload_once(stream);
  {
    const Gate gate(*order.copier, *context_, stream);
    if (!record(replay.events[Replay::kGateOpen]) || !launcher(twin.exec())) return false;
    twin_ran_ = true;
    replay.position = site_.trail->add(site_.kernel_id, false);
    EventHandle late = stamps.size() > kMinLeadStamps ? stamps[stamps.size() - kMinLeadStamps]
                                                      : replay.events[Replay::kGateOpen];
    replay.was_starved = gate.is_open() && vendor_.query(late) != Progress::pending;
    if (!record(replay.events[Replay::kEnd])) replay.was_starved = true;
    replay.call.call_ns = monotonic_now_ns() - replay.call.call_start_ns;
  }
  order.last = Last::twin;
  if (!record(order.fence)) order.copier->await(stream);
  return true;
}

void ReplayScope::count_twin(const Twin& twin, Replay& replay) {
  const Settings& settings = registry_->settings;
  graph_->note_replay();
  const auto bracket = [&](uint32_t place, uint32_t row) {
    const Twin::Stamps stamps = twin.stamps_of(place);
    replay.kernels.push_back(
        {row, Replay::kFirstStamp + stamps.start, Replay::kFirstStamp + stamps.stop});
  };
  graph_->kernels_left = roster_->count(graph_->layout(), settings, std::nullopt, bracket);

  // How much the stamps have slowed branches is not known, so other replays tell more.
  if (!graph_->has_branches) replay.serial_stamps = static_cast<uint32_t>(twin.stamp_count());
  bool took_ordinal = false;
  std::optional<Reason> untimed = site_.filter(settings, took_ordinal);
  if (!untimed && graph_->has_branches && settings.graphs != GraphMode::every) {
    untimed = Reason::sampled_out;
  }
  replay.times_graph = !untimed;
  cache_->outbox.count_launch();
  untimed ? site_.counter->count_untimed(*untimed) : site_.counter->count_bracketed();
}

void ReplayScope::before_original() noexcept {
  if (!graph_) return;
  order_behind_twin(vendor_, *graph_, launch_.stream);
  if (due_ == Due::no) return;
  const Unobtrusive unobtrusive;
  guarded([&] {
    if (prepare_fence()) lead_in_ = context_->replays.take_events(Replay::kEnd + 1);
    if (lead_in_.empty() || !vendor_.record(lead_in_[Replay::kBegin], launch_.stream)) {
      throw WholeOnly();
    }
  });
}

void ReplayScope::after_original(bool launched) noexcept {
  if (graph_ && launched) {
    graph_->order.last = Last::original;
    graph_->order.has_upload = false;
  }
  guarded([&] {
    if (launched && due_ != Due::no && vendor_.record(lead_in_[Replay::kEnd], launch_.stream) &&
        vendor_.record(graph_->order.fence, launch_.stream)) {
      graph_->order.last = Last::fenced_original;
      context_->replays.submit(
          {.times = graph_->pace.times, .events = std::move(lead_in_), .graph_row = site_.row});
    } else if (!lead_in_.empty()) {
      context_->replays.give_back(lead_in_);
    }
    if (launched && cache_ != nullptr) count_original();
  });
}

void ReplayScope::count_original() {
  if (!graph_) return cache_->session.ledger.set_whole_reason(site_.row, WholeReason::not_seen);
  graph_->note_replay();
  const Reason untimed = graph_->whole_reason() ? Reason::in_graph : Reason::sampled_out;
  const Roster::Left left =
      roster_->count(graph_->layout(), registry_->settings, untimed, [](auto...) {});
  // A replay outside the range or the window neither earns a sample nor is stood for by one.
  if (site_.origin.exclusion()) return;
  graph_->pace.note_original();
  graph_->kernels_left = left;
  if (graph_->kernels_left == Roster::Left::some_new) graph_->pace.hurry();
  record_reason();
}

void ReplayScope::record_reason() {
  const std::optional<WholeReason> reason = graph_->whole_reason();
  const std::pair latest(site_.row, reason ? reason : graph_->setback);
  if (std::exchange(graph_->recorded_reason, latest) != latest && latest.second) {
    cache_->session.ledger.set_whole_reason(site_.row, *latest.second);
  }
}

}  // namespace gtime
