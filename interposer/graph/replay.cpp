#include "graph/replay.hpp"

#include "graph/idle_wait.hpp"
#include "graph/stream_gate.hpp"
#include "launch/other_commands.hpp"
#include "os/host.hpp"
#include "session/session.hpp"

namespace gtime {
namespace {

using Last = TrackedGraph::Order::Last;

// An original takes one entry in the driver's queue of 1,024, and an instrumented graph one for
// each node. A launch that finds no room waits for the GPU.
constexpr uint32_t kQueueCapacity = 900;
// A wait for the GPU lasts no longer than this and two replays, and than can be paid for.
constexpr int64_t kLongestWaitNs = 250'000'000;
constexpr int64_t kShortestWaitNs = 1'000'000;
// A GPU that is fewer event nodes behind the host has had to wait for it.
constexpr size_t kMinLeadEvents = 128;

bool is_temporary(WholeReason reason) {
  return reason == WholeReason::memory_cap || reason == WholeReason::device_memory ||
         reason == WholeReason::gpu_busy;
}

}  // namespace

void order_behind_instrumented(Vendor& vendor, TrackedGraph& graph, StreamHandle stream) noexcept {
  const TrackedGraph::Order& order = graph.order;
  if (order.last != Last::instrumented || order.context->retired) return;
  const ErrnoCancelGuard guard;
  if (vendor.runs_now(stream)) order.editor->order_behind(stream, order.fence);
}

template <class Work>
void ReplayScope::guarded(const Work& work) noexcept {
  const int program_errno = errno;
  inside_hook = true;
  try {
    work();
  } catch (const CannotInstrument& failure) {
    sample_ = SampleKind::none;
    graph_->retire(failure.reason);
  } catch (const std::exception& error) {
    sample_ = SampleKind::none;
    thread_ = nullptr;
    if (Session* session = Session::current()) session->give_up(error.what());
  }
  inside_hook = false;
  errno = program_errno;
}

ReplayScope::ReplayScope(Vendor& vendor, const Launch& launch) noexcept
    : vendor_(vendor), launch_(launch), registry_(GraphRegistry::current()) {
  if (registry_ != nullptr) graph_ = registry_->find(launch.work);
  // It may add commands of its own to the stream.
  before_command({launch.stream, launch.on_default_stream});
  if (graph_) lock_ = std::unique_lock(graph_->mutex);
  if (!Generation::is_bypass(Generation::now())) guarded([&] { look_up(); });
}

void ReplayScope::look_up() {
  const CachedLaunch* cached = look_up_launch(vendor_, launch_);
  if (cached == nullptr) return;
  thread_ = ThreadState::current;
  cached_ = *cached;
  context_ = cached->local_pool->context;
  if (!graph_) return;
  counters_ = &graph_->counters(*thread_, cached_);
  if (graph_->whole_reason() || !counters_->has_admitted()) return;
  check_can_instrument();
  DeviceQueues& queues = context_->queues;
  queues.note_busy(*cached_.stream_state, *cached_.row_state, false);
  if (queues.has_spare_queues() || registry_->settings.graphs == GraphMode::every) {
    sample_ = choose_sample();
  } else {
    graph_->temporary_reason = WholeReason::shared_queue;
  }
}

void ReplayScope::check_can_instrument() {
  const GraphLayout& layout = graph_->layout();
  TrackedGraph::Order& order = graph_->order;
  if (!order.context) order.context = context_;
  if (order.context != context_ ||
      (layout.context != nullptr && layout.context != context_->handle)) {
    throw CannotInstrument{WholeReason::several_contexts};
  }
  if (context_->info.launches_block) throw CannotInstrument{WholeReason::blocking_launches};
  if (cached_.kernel->is_other_graphs) throw CannotInstrument{WholeReason::graph_limit};
  if (graph_->commands > kQueueCapacity &&
      (layout.waits_for_outside || thread_->cache.uses_several_contexts())) {
    throw CannotInstrument{WholeReason::too_large};
  }
  order.editor = &graph_->reader.editor();
}

ReplayScope::SampleKind ReplayScope::choose_sample() const {
  if (thread_->session.phase() != Session::Phase::timing || launch_.untimeable ||
      context_->host_waits.holds(cached_.waits)) {
    return SampleKind::none;
  }
  const ReplaySampler& sampler = graph_->sampler;
  if (registry_->settings.graphs == GraphMode::every && !graph_->temporary_reason)
    return SampleKind::earned;
  if (graph_->included_kernels == GraphCounters::Included::none) return SampleKind::none;
  if (sampler.has_earned_sample()) return SampleKind::earned;
  if (sampler.wants_early_sample() && early_budget_ns() > 0) return SampleKind::early;
  // A graph earns samples by its time, so that is read even when no early sample can be afforded.
  return graph_->order.last == Last::nothing ? SampleKind::original_only : SampleKind::none;
}

int64_t ReplayScope::early_budget_ns() const {
  return registry_->early_budget.available_ns(!graph_->sampler.has_had_sample(),
                                              monotonic_now_ns());
}

Deadline ReplayScope::wait_deadline() const {
  const ReplaySampler& sampler = graph_->sampler;
  int64_t wait_ns = kLongestWaitNs + 2 * sampler.times->original_ns;
  if (registry_->settings.graphs != GraphMode::every) {
    wait_ns = std::clamp(sample_ == SampleKind::early ? early_budget_ns() : sampler.earned_ns(),
                         kShortestWaitNs, wait_ns);
  }
  return std::chrono::steady_clock::now() + std::chrono::nanoseconds(wait_ns);
}

bool ReplayScope::queue_has_room() const {
  return context_->replays.commands_in_flight() + graph_->commands <= kQueueCapacity;
}

bool ReplayScope::run_instrumented(const Launcher& launcher) noexcept {
  if (sample_ == SampleKind::none || sample_ == SampleKind::original_only) return false;
  const Settings& settings = registry_->settings;
  const bool times_every = settings.graphs == GraphMode::every;
  // --max-timed may want nothing but the first replay.
  const Last last = graph_->order.last;
  const bool is_ordered = last == Last::fenced_original ||
                          (last == Last::nothing && (times_every || settings.max_timed)) ||
                          (last == Last::instrumented && times_every);
  // Another instrumented graph is in the way, and will soon have gone.
  const bool queue_is_full =
      !times_every && graph_->commands <= kQueueCapacity && !queue_has_room();
  if (!is_ordered || graph_->order.has_upload || queue_is_full || !graph_->can_instrument())
    return false;
  const ErrnoCancelGuard guard;
  guarded([&] { try_instrumented(launcher); });
  sample_ = SampleKind::none;
  return instrumented_ran_;
}

void ReplayScope::try_instrumented(const Launcher& launcher) {
  const RelaxedCaptureMode relaxed(vendor_);
  const int64_t began_ns = monotonic_now_ns();
  Replay replay{.times = graph_->sampler.times,
                .graph_row = cached_.row,
                .is_budgeted =
                    sample_ == SampleKind::earned && registry_->settings.graphs != GraphMode::every,
                .commands = graph_->commands,
                .earlier_replays = graph_->sampler.times->replays};
  int64_t spent_ns = 0;
  try {
    if (!graph_->is_instrumented()) {
      await_idle_context(*graph_->order.editor, *context_, launch_.stream, wait_deadline());
      graph_->instrument(*context_);
    } else if (!queue_has_room()) {
      await_idle_stream(*graph_->order.editor, launch_.stream, wait_deadline());
    }
    replay.preparing_ns = monotonic_now_ns() - began_ns;
    InstrumentedGraph& instrumented = graph_->instrumented();
    if (!prepare_fence() || !launch_instrumented(instrumented, replay, launcher))
      throw CannotInstrument();
    graph_->temporary_reason.reset();
    // The instrumented graph is kept, so the time to build it says nothing of the next sample.
    const int64_t lasting_ns = graph_->sampler.has_had_sample() ? replay.preparing_ns : 0;
    replay.weight = graph_->sampler.note_instrumented(lasting_ns + replay.call.call_ns);
    // The GPU spends about as long on the event nodes as the host does.
    spent_ns = replay.preparing_ns + 2 * replay.call.call_ns;
    count_instrumented(instrumented, replay);
    context_->replays.submit(std::move(replay));
    graph_->trim();
  } catch (const CannotInstrument& failure) {
    context_->replays.give_back(replay.events);
    if (!is_temporary(failure.reason)) throw;
    graph_->temporary_reason = failure.reason;
    spent_ns = monotonic_now_ns() - began_ns;
    context_->replays.add_wasted_wait(spent_ns);
    // The next attempt is then earned with enough to wait for longer.
    graph_->sampler.note_failed_sample(3 * spent_ns);
  }
  if (sample_ == SampleKind::early) registry_->early_budget.spend(spent_ns, monotonic_now_ns());
}

bool ReplayScope::prepare_fence() {
  if (graph_->order.fence != nullptr) return true;
  const std::vector<EventHandle> events = context_->replays.take_events(1);
  if (!events.empty()) graph_->order.fence = events[0];
  return !events.empty();
}

bool ReplayScope::launch_instrumented(InstrumentedGraph& instrumented, Replay& replay,
                                      const Launcher& launcher) {
  TrackedGraph::Order& order = graph_->order;
  StreamHandle stream = launch_.stream;
  replay.events =
      context_->replays.take_events(Replay::kFirstNodeEvent + instrumented.event_node_count());
  if (replay.events.empty()) return false;
  const std::span<const EventHandle> node_events =
      std::span(replay.events).subspan(Replay::kFirstNodeEvent);
  const auto record = [&](EventHandle event) { return vendor_.record(event, stream); };

  const StreamLock::SharedGuard shared_hold(*cached_.stream_lock);
  replay.call = {.stream = cached_.stream,
                 .thread = thread_->id,
                 .call_start_ns = monotonic_now_ns(),
                 .range_visits = thread_->origins.range_visits()};
  if (order.last != Last::nothing) order.editor->order_behind(stream, order.fence);
  if (!record(replay.events[Replay::kBegin])) return false;
  instrumented.set_events(node_events);
  instrumented.upload_once(stream);
  {
    const StreamGate gate(*order.editor, *context_, stream);
    if (!record(replay.events[Replay::kGateOpen]) || !launcher(instrumented.exec())) return false;
    instrumented_ran_ = true;
    replay.position = cached_.history->add(cached_.kernel_id, false);
    EventHandle late = node_events.size() > kMinLeadEvents
                           ? node_events[node_events.size() - kMinLeadEvents]
                           : replay.events[Replay::kGateOpen];
    replay.was_starved = gate.is_open() && vendor_.query(late) != Progress::pending;
    if (!record(replay.events[Replay::kEnd])) replay.was_starved = true;
    replay.call.call_ns = monotonic_now_ns() - replay.call.call_start_ns;
  }
  order.last = Last::instrumented;
  if (!record(order.fence)) order.editor->await(stream);
  return true;
}

void ReplayScope::count_instrumented(const InstrumentedGraph& instrumented, Replay& replay) {
  const Settings& settings = registry_->settings;
  graph_->note_replay();
  const auto bracket = [&](uint32_t index, uint32_t row) {
    const InstrumentedGraph::EventNodes node_events = instrumented.event_nodes_of(index);
    replay.kernels.push_back({row, Replay::kFirstNodeEvent + node_events.start,
                              Replay::kFirstNodeEvent + node_events.stop});
  };
  graph_->included_kernels = counters_->count(graph_->layout(), settings, std::nullopt, bracket);

  // How much the event nodes have slowed branches is not known, so other replays tell more.
  if (!graph_->has_branches)
    replay.serial_event_nodes = static_cast<uint32_t>(instrumented.event_node_count());
  bool counted_for_limit = false;
  std::optional<Reason> untimed = cached_.filter(settings, counted_for_limit);
  if (!untimed && graph_->has_branches && settings.graphs != GraphMode::every) {
    untimed = Reason::sampled_out;
  }
  replay.times_graph = !untimed;
  thread_->buffer.count_launch();
  untimed ? cached_.counter->count_untimed(*untimed) : cached_.counter->count_submitted();
}

void ReplayScope::before_original() noexcept {
  if (!graph_) return;
  order_behind_instrumented(vendor_, *graph_, launch_.stream);
  if (sample_ == SampleKind::none) return;
  const ErrnoCancelGuard guard;
  guarded([&] {
    if (prepare_fence()) original_events_ = context_->replays.take_events(Replay::kEnd + 1);
    if (original_events_.empty() ||
        !vendor_.record(original_events_[Replay::kBegin], launch_.stream)) {
      throw CannotInstrument();
    }
  });
}

void ReplayScope::after_original(bool launched) noexcept {
  if (graph_ && launched) {
    graph_->order.last = Last::original;
    graph_->order.has_upload = false;
  }
  guarded([&] {
    if (launched && sample_ != SampleKind::none &&
        vendor_.record(original_events_[Replay::kEnd], launch_.stream) &&
        vendor_.record(graph_->order.fence, launch_.stream)) {
      graph_->order.last = Last::fenced_original;
      context_->replays.submit({.times = graph_->sampler.times,
                                .events = std::move(original_events_),
                                .graph_row = cached_.row});
    } else if (!original_events_.empty()) {
      context_->replays.give_back(original_events_);
    }
    if (launched && thread_ != nullptr) count_original();
  });
}

void ReplayScope::count_original() {
  if (!graph_) return thread_->results.set_whole_reason(cached_.row, WholeReason::not_seen);
  graph_->note_replay();
  const Reason untimed = graph_->whole_reason() ? Reason::in_graph : Reason::sampled_out;
  const GraphCounters::Included included =
      counters_->count(graph_->layout(), registry_->settings, untimed, [](auto...) {});
  // A replay outside the range or the window neither earns a sample nor is stood for by one.
  if (cached_.origin.exclusion()) return;
  graph_->sampler.note_original();
  graph_->included_kernels = included;
  if (graph_->included_kernels == GraphCounters::Included::some_new) graph_->sampler.sample_soon();
  record_reason();
}

void ReplayScope::record_reason() {
  const std::optional<WholeReason> reason = graph_->whole_reason();
  const std::pair latest(cached_.row, reason ? reason : graph_->temporary_reason);
  if (std::exchange(graph_->recorded_reason, latest) != latest && latest.second) {
    thread_->results.set_whole_reason(cached_.row, *latest.second);
  }
}

}  // namespace gtime
