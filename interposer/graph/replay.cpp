#include "graph/replay.hpp"

#include "launch/other_commands.hpp"
#include "os/host.hpp"
#include "session/session.hpp"
#include "vendor/late_start.hpp"

namespace gtime {
namespace {

// The last of the early budget is kept for graphs that have had no sample.
constexpr int64_t kReservedSavingNs = 2'500'000'000;

}  // namespace

template <class Work>
void ReplayScope::guarded(const Work& work) noexcept {
  const int program_errno = errno;
  inside_hook = true;
  try {
    work();
  } catch (const CannotInstrument& failure) {
    drop_sample();
    graph_->retire(failure.reason);
  } catch (const std::exception& error) {
    sample_.reset();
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
  end_deferrals_on({launch.stream, launch.on_default_stream});
  if (graph_) {
    launch_lock_ = std::unique_lock(graph_->launch_mutex);
    lock_ = std::unique_lock(graph_->mutex);
  }
  if (!Generation::is_bypass(Generation::now())) guarded([&] { look_up(); });
}

void ReplayScope::look_up() {
  const CachedLaunch* cached = look_up_launch(vendor_, launch_);
  if (cached == nullptr) return;
  thread_ = ThreadState::current;
  cached_ = *cached;
  context_ = cached->local_pool->context;
  if (!graph_) return;
  has_timestamps_ = graph_->whole_reason() == WholeReason::vendor && !whole_reason();
  if (graph_->had_included_kernel && !has_timestamps_) {
    sample_phase_ =
        graph_->sampler.has_had_sample() ? SamplePhase::since_first : SamplePhase::before_first;
  }
  const GraphCounters& counters = graph_->counters(*thread_, cached_, has_timestamps_);
  if (has_timestamps_ && counters.has_admitted() && !launch_.untimeable &&
      thread_->session.phase() == Session::Phase::timing)
    timestamped_ = {.times = graph_->sampler.times, .call = call_entry(monotonic_now_ns())};
  if (graph_->whole_reason() || !counters.has_admitted()) return;
  graph_->bind(context_);
  if (const SampleKind kind = choose_sample(counters); kind != SampleKind::none) try_sample(kind);
}

std::optional<WholeReason> ReplayScope::whole_reason() const {
  const std::optional<WholeReason> reason = graph_->whole_reason();
  if (reason != WholeReason::vendor || !context_->has_timestamps()) return reason;
  if (graph_->sampler.times->had_wrong_records ||
      (context_->info.timestamps->loses_branches() && graph_->layout().width() > 1))
    return WholeReason::wrong_records;
  // The runtime cannot take them from a graph again, so there can be no sample.
  const Settings& settings = current_settings();
  if (settings.samples() && settings.graphs != GraphMode::every) return WholeReason::sampling;
  return std::nullopt;
}

TimelineEntry ReplayScope::call_entry(int64_t now_ns) const {
  return {.row = cached_.row,
          .stream = cached_.stream,
          .thread = thread_->id,
          .call_start_ns = now_ns,
          .range_visits = thread_->origins.range_visits()};
}

void ReplayScope::note_call(bool launched) noexcept {
  const auto [correlation_id, copies] = context_->info.timestamps->end_call(launched);
  timestamped_->correlation_id = correlation_id;
  timestamped_->copies = copies;
  timestamped_->call.call_ns = monotonic_now_ns() - timestamped_->call.call_start_ns;
}

SampleKind ReplayScope::choose_sample(const GraphCounters& counters) {
  if (thread_->session.phase() != Session::Phase::timing || launch_.untimeable ||
      context_->host_waits.holds(cached_.waits)) {
    return SampleKind::none;
  }
  ReplaySampler& sampler = graph_->sampler;
  const SampleKind kind = sampler.choose({.cost_ns = graph_->instrumenter.cost_ns(graph_->layout()),
                                          .follows_included = graph_->had_included_kernel,
                                          .has_unsampled_kernel = counters.has_unsampled(),
                                          .may_be_timed_by_program = thread_->has_recorded_event});
  const int64_t reserved_ns = sampler.has_had_sample() ? kReservedSavingNs : 0;
  return kind != SampleKind::early ||
                 registry_->early_budget.has_time(monotonic_now_ns(), reserved_ns)
             ? kind
             : SampleKind::none;
}

void ReplayScope::try_sample(SampleKind kind) {
  const Settings& settings = registry_->settings;
  if (!graph_->has_clone() || !graph_->order.allows_instrumented({launch_.stream, stream_uid()}))
    return graph_->expect_sample();
  if (graph_->sampler.times->unread_instrumented >= InstrumentedGraph::ring_length(settings))
    return;
  const ErrnoCancelGuard guard;
  const RelaxedCaptureMode relaxed(vendor_);
  const int64_t began_ns = monotonic_now_ns();
  const int64_t began = read_ticks();
  const bool is_prepared = graph_->instrument(*context_, launch_.stream) && prepare_sample();
  thread_->tracer.add_span(CallKind::own_work, began, read_ticks());
  const int64_t now_ns = monotonic_now_ns();
  if (kind == SampleKind::early)
    registry_->early_budget.spend(now_ns - began_ns + (sample_ ? sample_->markers->added_ns : 0),
                                  now_ns);
  if (!is_prepared) {
    graph_->give_up_on_sample();
    if (graph_->temporary_reason == WholeReason::gpu_busy)
      registry_->note_waiting(graph_, *thread_);
    return context_->replays.add_cost(now_ns - began_ns);
  }
  sample_->is_budgeted = kind == SampleKind::earned && settings.graphs != GraphMode::every;
  sample_->preparing_ns = now_ns - began_ns;
  sample_->call = call_entry(now_ns);
}

// As for the stop event of a direct launch.
bool ReplayScope::has_queue_for_events() const {
  DeviceQueues& queues = context_->queues;
  const RowState& row = *cached_.row_state;
  queues.note_busy(*cached_.stream_state, row, false);
  return queues.is_private(row, cached_.history->launched(),
                           !cached_.waits.is_legacy && !row.was_launched);
}

bool ReplayScope::prepare_sample() {
  InstrumentedGraph& instrumented = *graph_->instrumenter.get();
  const std::shared_ptr<const ReplayMarkers> markers = instrumented.markers();
  ReplayReader& replays = context_->replays;
  if (!instrumented.options.markers.has_stamps && !has_queue_for_events()) {
    graph_->temporary_reason = WholeReason::shared_queue;
    return false;
  }
  if (!replays.has_room_for(*markers, cached_.stream_state->unread_replays)) return false;
  sample_ = {.times = graph_->sampler.times,
             .markers = markers,
             .rings = instrumented.rings(),
             .events = replays.take_events(markers->events),
             .done = replays.take_event(EventKind::untimed),
             .number = replays.next_number(),
             .earlier_replays = graph_->sampler.times->replays};
  if (sample_->events.size() < markers->events || sample_->done == nullptr)
    throw CannotInstrument();
  graph_->order.before_instrumented({launch_.stream, stream_uid()});
  instrumented.set_events(sample_->events);
  instrumented.upload_once(launch_.stream);
  instrumented_ = graph_->instrumenter.get();
  return true;
}

Launch ReplayScope::launch() const {
  Launch launch = launch_;
  launch.sample_phase = sample_ ? SamplePhase::since_first : sample_phase_;
  launch.has_timed_nodes = timestamped_.has_value();
  if (!sample_) return launch;
  launch.added_ns = static_cast<int32_t>(std::min<int64_t>(sample_->markers->added_ns, INT32_MAX));
  launch.replay = sample_->number;
  return launch;
}

void ReplayScope::drop_sample() {
  if (sample_) context_->replays.give_back(*sample_);
  instrumented_.reset();
  sample_.reset();
}

void ReplayScope::after_instrumented(bool launched) noexcept {
  const ErrnoCancelGuard guard;
  guarded([&] {
    if (!launched) throw CannotInstrument();
    sample_->call.call_ns = monotonic_now_ns() - sample_->call.call_start_ns;
    sample_->launch = sample_->rings->count_launch();
    graph_->order.after_instrumented({launch_.stream, stream_uid()});
    sample_->is_followed = vendor_.record(sample_->done, launch_.stream);
    graph_->temporary_reason.reset();
    count();
    context_->replays.submit(*std::exchange(sample_, std::nullopt));
    instrumented_.reset();
    graph_->trim();
  });
}

void ReplayScope::before_original() noexcept {
  if (graph_) graph_->order.before_original({launch_.stream, stream_uid()});
}

void ReplayScope::after_original(bool launched) noexcept {
  if (!launched) return;
  guarded([&] {
    if (graph_)
      graph_->order.after_original({launch_.stream, stream_uid()}, graph_->expects_sample());
    if (thread_ != nullptr) count();
  });
}

void ReplayScope::count() {
  if (!graph_) {
    return thread_->results.set_whole_reason(
        cached_.row, began_late ? WholeReason::made_earlier : WholeReason::not_seen);
  }
  const bool is_included = !cached_.origin.exclusion();
  // The drain thread must know of a sample before it sees one more replay.
  if (sample_) ++graph_->sampler.times->unread_instrumented;
  graph_->note_replay(cached_, is_included, sample_.has_value());
  if (sample_) sample_->weight = graph_->sampler.note_sample();
  Reason untimed = graph_->whole_reason() ? Reason::in_graph : Reason::sampled_out;
  if (has_timestamps_) untimed = launch_.untimeable.value_or(Reason::no_timestamps);
  if (timestamped_ && timestamped_->correlation_id == 0) timestamped_.reset();
  const bool has_included =
      graph_->counters(*thread_, cached_, has_timestamps_)
          .count(graph_->layout(), current_settings(), untimed, sample_ ? &*sample_ : nullptr,
                 timestamped_ ? &*timestamped_ : nullptr);
  if (timestamped_) context_->timestamps.submit(*std::move(timestamped_));
  if (!is_included) return;
  graph_->had_included_kernel = has_included;
  if (!has_included) graph_->sampler.note_skipped_replay();
  record_reason();
}

void ReplayScope::record_reason() {
  const std::optional<WholeReason> reason = whole_reason();
  const std::pair latest(cached_.row, reason ? reason : graph_->temporary_reason);
  if (std::exchange(graph_->recorded_reason, latest) != latest && latest.second) {
    thread_->results.set_whole_reason(cached_.row, *latest.second);
  }
}

}  // namespace gtime
