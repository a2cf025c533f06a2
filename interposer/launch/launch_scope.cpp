#include "launch/launch_scope.hpp"

#include <cerrno>

#include "base/cpu.hpp"
#include "base/guards.hpp"
#include "hang/progress_events.hpp"
#include "launch/other_commands.hpp"
#include "os/host.hpp"
#include "session/session.hpp"
#include "startup/startup.hpp"
#include "vendor/generation.hpp"

namespace gtime {
namespace {

uint32_t blocks_of(const Shape& shape) {
  const uint64_t area = std::min<uint64_t>(uint64_t{shape.grid[0]} * shape.grid[1], UINT32_MAX);
  return static_cast<uint32_t>(std::min<uint64_t>(area * shape.grid[2], UINT32_MAX));
}

// On HIP every event is a barrier, which an any-order launch would wait for. So such a launch, and
// the one before it, get events only once: the row's others are estimated from that.
bool must_keep_overlap(const Launch& launch, const CachedLaunch& cached) {
  RowState& row = *cached.row_state;
  return !cached.stream_state->device.are_shared() &&
         (launch.is_programmatic || row.precedes_programmatic.load(kRelaxed)) &&
         row.has_lost_overlap.exchange(true, kRelaxed);
}

}  // namespace

CachedLaunch* look_up_launch(Vendor& vendor, const Launch& launch) {
  if (launch.work == nullptr) return nullptr;
  const std::optional<uint64_t> generation = Generation::if_no_capture();
  Generation::await_resume();
  // First of all: during a capture, even asking for the stream's id would spoil it.
  if (!vendor.runs_now(launch.stream)) return nullptr;
  ThreadState* thread = ThreadState::open();
  if (thread == nullptr) return nullptr;
  Session& session = thread->session;
  if (session.phase() == Session::Phase::exiting) session.resume_for_exit_handler();
  if (session.phase() == Session::Phase::no_threads) session.retry_threads();
  const Session::Phase phase = session.phase();
  if (phase == Session::Phase::off) return nullptr;
  const std::optional<StreamKey> stream = vendor.identify(launch.stream);
  CachedLaunch* cached =
      stream ? thread->cache.find(vendor, launch, thread->origin(), *stream) : nullptr;
  if (cached != nullptr && phase == Session::Phase::timing)
    cached->valid_generation = generation.value_or(0);
  return cached;
}

LaunchScope::LaunchScope(Vendor& vendor, const Launch& launch, const CacheLookup& known) noexcept
    : vendor_(vendor),
      launch_(launch),
      generation_(known.generation),
      cached_(known.cached),
      entered_(known.entered != 0 ? known.entered : read_ticks()),
      frame_(known.frame),
      was_cached_(known.cached != nullptr) {
  inside_hook = true;
  const int program_errno = errno;
  bool counted = false;
  Session::run_or_give_up([&] { counted = prepare(known); });
  if (counted) {
    // While it holds no lock, the thread can still end a deferral on the stream that it leaves.
    DeviceQueues& device = cached_->stream_state->device;
    if (device.deferred.is_set() && device.deferred.stream() != launch_.stream)
      end_deferral(thread_, device, false);
    ticket_ = cached_->stream_lock->lock(
        lock_mode_of(launch_, has_markers() || device.deferred.is_set()));
    if (has_markers() && ticket_.hold == StreamLock::Hold::timed_out)
      untimed_ = Reason::shared_stream;
    if (untimed_) before_untimed_launch(launch_, *cached_, ticket_);
    if (!has_markers() && cached_->history->wants_progress_event() && !exiting_ &&
        !cached_->local_pool->context->host_waits.has_any()) {
      record_progress_event(vendor_, launch_, *cached_->history);
    }
    position_ = cached_->add_to_history(ticket_);
    if (!untimed_) has_markers() ? place_start() : ask_for_timestamps();
  } else {
    undo();
    cached_ = nullptr;
  }
  errno = program_errno;
}

bool LaunchScope::prepare(const CacheLookup& known) {
  if (known.cached == nullptr && !look_up()) return false;
  decide(known.drawn_one_in);
  if (untimed_) return true;
  const Context& context = *cached_->local_pool->context;
  if (launch_.kind == WorkKind::graph ? launch_.has_timed_nodes : context.has_timestamps()) {
    timestamps_ = context.info.timestamps;
  } else if (!context.has_room_for_events()) {
    untimed_ = Reason::queue_full;
    return true;
  } else if (must_keep_overlap(launch_, *cached_)) {
    untimed_ = Reason::any_order;
    return true;
  } else if (known.cached != nullptr && !vendor_.still_runs_now(launch_.stream)) {
    return false;
  }
  if (cached_->local_pool->spare == nullptr) untimed_ = thread_->cache.refill(*cached_->local_pool);
  return true;
}

[[gnu::noinline]] bool LaunchScope::look_up() {
  cached_ = look_up_launch(vendor_, launch_);
  thread_ = ThreadState::current;
  if (Session::before_exit == nullptr) Session::before_exit = before_synchronize;
  if (cached_ != nullptr) exiting_ = thread_->session.phase() != Session::Phase::timing;
  return cached_ != nullptr;
}

void LaunchScope::decide(uint32_t drawn_one_in) {
  untimed_ = cached_->filter(current_settings(), counted_for_limit_);
  if (!untimed_) untimed_ = launch_.untimeable;
  if (!untimed_ && exiting_) untimed_ = thread_->session.why_untimed();
  if (untimed_) return;
  if (cached_->stratum == nullptr) {
    const DeviceQueues& device = cached_->stream_state->device;
    if (launch_.kind == WorkKind::kernel && device.has_many_polled() &&
        device.polled_share.leaves_out(*cached_->row_state, thread_->random))
      untimed_ = Reason::end_not_seen;
    return;
  }
  Stratum& stratum = *cached_->stratum;
  if (drawn_one_in == 0) drawn_one_in = Sampler::draw(stratum, thread_->random);
  if (drawn_one_in != 0) choice_ = thread_->sampler.admit(stratum, drawn_one_in, thread_->random);
  if (drawn_one_in == 0 || choice_.weight == 0) untimed_ = Reason::sampled_out;
}

void LaunchScope::describe(TimedLaunch& timed) const {
  static_cast<LaunchFacts&>(timed) = {
      .context = timed.context,
      .next = timed.next,
      .stratum = cached_->stratum,
      .stream_uid = cached_->stream_uid(),
      .entered = entered_,
      .prepaid_ns = choice_.prepaid_ns,
      .position = static_cast<uint32_t>(position_),
      .row = cached_->row,
      .thread = thread_->id,
      .weight = choice_.weight,
      .range_visits = thread_->origins.range_visits(),
      .blocks = launch_.kind == WorkKind::kernel ? blocks_of(launch_.shape) : 0,
      .stream = static_cast<uint16_t>(cached_->stream),
      .kind = launch_.kind,
      .may_load_code = cached_->may_load_code};
  if (timestamps_ != nullptr) return;
  static_cast<MarkerFacts&>(timed) = {
      .stream_handle = launch_.stream,
      .stream_state = cached_->stream_state,
      .row_state = cached_->row_state,
      .added_ns = launch_.added_ns,
      .replay = launch_.replay,
      .sample_phase = launch_.sample_phase,
      .staging = {launch_.is_staged ? staged_mib_of(launch_.bytes) : uint8_t{0},
                  launch_.ends_on_host},
      .submission = cached_->submission,
      .engine = launch_.engine,
      .is_programmatic = launch_.is_programmatic};
}

void LaunchScope::ask_for_timestamps() {
  timed_ = cached_->local_pool->spare;
  if (timed_->next != nullptr) prefetch_for_writing(timed_->next, sizeof(LaunchFacts));
  describe(*timed_);
  timed_->follows_synchronize = std::exchange(thread_->has_synchronized, false);
  thread_->timed_stream = cached_->stream_state;
  thread_->timed_stream_handle = launch_.stream;
  timestamps_->begin_call(timed_->is_kernel());
  timed_->timestamps.before_call = was_cached_ ? entered_ : read_ticks();
}

void LaunchScope::note_correlation_id(bool launched) {
  timed_->timestamps.after_call = read_ticks();
  const auto [correlation_id, copies] = timestamps_->end_call(launched);
  timed_->correlation_id = correlation_id;
  timed_->copies = copies;
  if (correlation_id == 0) untimed_ = Reason::no_timestamps;
  // Another thread has begun a capture here, which may have taken the launch.
  if (launched && Generation::if_no_capture() != generation_ && !vendor_.runs_now(launch_.stream))
    untimed_ = Reason::no_timestamps;
  // A query makes the runtime hand out the stream's records. Right behind a launch, it orders
  // nothing that the launch has not.
  Context& context = *timed_->context;
  const uint32_t check = context.timestamps.overdue_check();
  if (check != 0 && launched && !untimed_ && timed_->is_kernel() &&
      cached_->stream_state->flushed_at_check.exchange(check, kRelaxed) != check) [[unlikely]] {
    const ErrnoCancelGuard guard;
    const RelaxedCaptureMode relaxed(vendor_);
    Generation::run_if_no_capture([&] { vendor_.query_stream(context.handle, launch_.stream); });
  }
}

void LaunchScope::place_start() {
  TimedLaunch& timed = *cached_->local_pool->spare;
  prefetch_event(timed.start);
  prefetch_event(timed.stop);
  if (timed.next != nullptr) prefetch(timed.next);
  if (timed.calibration == nullptr)
    timed.calibration = timed.context->pool.take_calibration_event();
  describe(timed);
  if (markers_.emplace(*thread_, launch_, *cached_, timed).place_start(ticket_, position_)) {
    timed_ = &timed;
  } else {
    untimed_ = Reason::event_failed;
  }
}

void LaunchScope::place_stop(bool launched) {
  // If another thread has just begun a capture here, querying these events would spoil it.
  const bool is_placed =
      launched && markers_->place_stop() &&
      (Generation::if_no_capture() == generation_ || vendor_.runs_now(launch_.stream));
  if (!is_placed) {
    markers_->withdraw();
    untimed_ = Reason::event_failed;
  } else if (launch_.ends_on_host && timed_->stop_marker == Marker::event) {
    // The program may count on a query of the stream to succeed now.
    vendor_.wait_briefly(timed_->has_calibration_event ? timed_->calibration : timed_->stop);
  }
}

void LaunchScope::finish(bool launched) noexcept {
  if (timed_ != nullptr) {
    const int program_errno = errno;
    timestamps_ != nullptr ? note_correlation_id(launched) : place_stop(launched);
    if (launched) cached_->may_load_code = false;
    errno = program_errno;
  }
  if (cached_ != nullptr) {
    if (!launched) cached_->history->remove(position_);
    const bool stream_was_ours = cached_->stream_lock->unlock(ticket_);
    launched ? count(stream_was_ours) : undo();
    if (launched && !exiting_)
      thread_->trace_launch(*cached_, {entered_, frame_}, launch_.may_wait);
    if (launched && cached_->lacks_resources) [[unlikely]]
      Session::run_or_give_up(
          [&] { thread_->cache.note_resources(vendor_, launch_.work, *cached_); });
  } else if (launched && launch_.kind == WorkKind::kernel && !Generation::if_no_capture()) {
    Session::run_or_give_up([&] { note_capture(); });
  }
  if (launched && launch_.kind == WorkKind::kernel) OpenCall::count_kernel(nullptr);
  inside_hook = false;
}

void LaunchScope::note_capture() {
  const ErrnoCancelGuard guard;
  NodeHandle node = vendor_.captured_node(launch_.stream);
  ThreadState* thread = node != nullptr ? ThreadState::open() : nullptr;
  if (thread == nullptr || thread->session.phase() == Session::Phase::off) return;
  OriginFinder& origins = thread->origins;
  CaptureOrigin origin{current_settings().stacks ? origins.current_stack()
                                                 : thread->tracer.capture_stack(origins, frame_)};
  if (OpenCall* call = OpenCall::current) {
    origin.call = origins.mark_of(*call).bits;
    if (!call->has_kernel) origin.counted_size = call->key.counted_size();
  }
  thread->session.capture_origins().add(node, launch_.shape, origin);
}

void LaunchScope::count(bool stream_was_ours) {
  thread_->buffer.count_launch();
  if (launch_.is_programmatic) cached_->counter->count_programmatic();
  if (!(untimed_ && gtime::describe(*untimed_).kind == ReasonKind::excluded)) {
    if (launch_.bytes > 0) cached_->counter->count_bytes(launch_.bytes);
    if (launch_.kind == WorkKind::kernel) OpenCall::count_kernel(cached_->counter);
  }
  if (untimed_) {
    cached_->counter->count_untimed(*untimed_);
    return refund();
  }
  if (has_markers()) {
    // It is followed even so, since the next launch may start from its stop.
    if (!stream_was_ours) timed_->spoilt = Reason::shared_stream;
    if (launch_.kind == WorkKind::graph) ++cached_->stream_state->unread_replays;
    if (timed_->context->info.max_queued_pairs) ++timed_->context->queued_pairs;
  }
  cached_->counter->count_submitted();
  cached_->local_pool->spare = timed_->next;
  thread_->buffer.submit(timed_);
  if (launch_.ends_on_host) thread_->session.read_soon();
}

void LaunchScope::refund() {
  if (choice_.prepaid_ns > 0) thread_->sampler.credit_ns += choice_.prepaid_ns;
}

void LaunchScope::undo() {
  refund();
  if (counted_for_limit_) cached_->limited_kernel->ordinal.fetch_sub(1, std::memory_order_relaxed);
}

}  // namespace gtime
