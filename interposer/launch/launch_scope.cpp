#include "launch/launch_scope.hpp"

#include <cerrno>

#include "base/cpu.hpp"
#include "base/guards.hpp"
#include "hang/progress_events.hpp"
#include "session/session.hpp"
#include "startup/startup.hpp"
#include "vendor/generation.hpp"

namespace gtime {
namespace {

// A copy goes round the hardware queue, and its events do not. Jobs that choose one queue overlap
// copies with kernels, and some have kernels that wait for those copies.
bool would_wait_for_other_streams(const Context& context) {
  return context.info.queues == 1 && context.streams > 1;
}

}  // namespace

CachedLaunch* look_up_launch(Vendor& vendor, const Launch& launch) {
  if (launch.work == nullptr) return nullptr;
  const std::optional<uint64_t> generation = Generation::if_no_capture();
  // First of all: during a capture, even asking for the stream's id would spoil it.
  if (!vendor.runs_now(launch.stream)) return nullptr;
  ThreadState* thread = ThreadState::open();
  if (thread == nullptr) return nullptr;
  Session& session = thread->session;
  if (session.phase() == Session::Phase::exiting) session.resume_for_exit_handler();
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
    : vendor_(vendor), launch_(launch), generation_(known.generation), cached_(known.cached) {
  inside_hook = true;
  const int program_errno = errno;
  bool counted = false;
  Session::run_or_give_up([&] { counted = prepare(known); });
  if (counted) {
    ticket_ = cached_->stream_lock->lock(lock_mode_of(launch_, !untimed_));
    if (untimed_ && !exiting_ && cached_->history->wants_progress_event())
      record_progress_event(vendor_, launch_, *cached_->history);
    position_ = cached_->add_to_history(ticket_);
    if (!untimed_ && ticket_.hold == StreamLock::Hold::timed_out) untimed_ = Reason::shared_stream;
    if (!untimed_) record_start();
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
  if (known.cached != nullptr && !vendor_.still_runs_now(launch_.stream)) return false;
  if (cached_->local_pool->spare == nullptr) untimed_ = thread_->cache.refill(*cached_->local_pool);
  return true;
}

[[gnu::noinline]] bool LaunchScope::look_up() {
  cached_ = look_up_launch(vendor_, launch_);
  thread_ = ThreadState::current;
  if (cached_ != nullptr) exiting_ = thread_->session.phase() != Session::Phase::timing;
  return cached_ != nullptr;
}

void LaunchScope::decide(uint32_t drawn_one_in) {
  untimed_ = cached_->filter(thread_->settings, counted_for_limit_);
  if (!untimed_) untimed_ = launch_.untimeable;
  if (!untimed_ && is_transfer(launch_.kind) &&
      would_wait_for_other_streams(*cached_->local_pool->context)) {
    untimed_ = Reason::single_queue;
  }
  if (!untimed_ && exiting_) untimed_ = Reason::unfinished_at_exit;
  if (untimed_ || cached_->stratum == nullptr) return;
  Stratum& stratum = *cached_->stratum;
  if (drawn_one_in == 0) drawn_one_in = Sampler::draw(stratum, thread_->random);
  if (drawn_one_in != 0) choice_ = thread_->sampler.admit(stratum, drawn_one_in, thread_->random);
  if (drawn_one_in == 0 || choice_.weight == 0) untimed_ = Reason::sampled_out;
}

void LaunchScope::record_start() {
  EventPair* pair = cached_->local_pool->spare;
  prefetch_event(pair->start);
  prefetch_event(pair->stop);
  if (pair->next != nullptr) prefetch(pair->next);
  if (pair->calibration == nullptr)
    pair->calibration = pair->context->pool.take_calibration_event();
  pair->stream_uid = cached_->stream_uid;
  pair->row = cached_->row;
  pair->position = static_cast<uint32_t>(position_);
  pair->stream = static_cast<uint16_t>(cached_->stream);
  pair->range_visits = thread_->origins.range_visits();
  pair->thread = thread_->id;
  pair->submission = cached_->submission;
  pair->staged_mib = launch_.is_staged ? staged_mib_of(launch_.bytes) : 0;
  pair->ends_on_host = launch_.ends_on_host;
  pair->may_load_code = cached_->may_load_code;
  pair->weight = choice_.weight;
  pair->stratum = cached_->stratum;
  pair->prepaid_ns = choice_.prepaid_ns;
  // A sampled launch finds the driver's event code cold, and would read longer than one among many.
  pair->has_warm_up_event =
      choice_.weight > 1 && cached_->stratum->needs_warm_up_event.load(std::memory_order_relaxed);
  if (pair->has_warm_up_event) vendor_.record(pair->stop, launch_.stream);
  pair->timestamps.before_start = read_ticks();
  if (vendor_.record(pair->start, launch_.stream)) {
    pair_ = pair;
    pair->timestamps.before_call = read_ticks();
  } else {
    untimed_ = Reason::event_failed;
  }
}

void LaunchScope::record_stop() {
  const int program_errno = errno;
  pair_->timestamps.after_call = read_ticks();
  const bool recorded = vendor_.record(pair_->stop, launch_.stream);
  pair_->timestamps.after_stop = read_ticks();
  if (pair_->calibration != nullptr) {
    pair_->has_calibration_event = vendor_.record(pair_->calibration, launch_.stream);
    pair_->after_calibration = read_ticks();
  }
  // If another thread has just begun a capture here, querying these events would spoil it.
  const bool runs = Generation::if_no_capture() == generation_ || vendor_.runs_now(launch_.stream);
  if (!recorded || !runs) untimed_ = Reason::event_failed;
  // The program may count on a query of the stream to succeed now.
  if (launch_.ends_on_host && !untimed_)
    vendor_.wait_briefly(pair_->has_calibration_event ? pair_->calibration : pair_->stop);
  cached_->may_load_code = false;
  errno = program_errno;
}

void LaunchScope::finish(bool launched) noexcept {
  if (pair_ != nullptr && launched) record_stop();
  if (cached_ != nullptr) {
    if (!launched) cached_->history->remove(position_);
    const bool stream_was_ours = cached_->stream_lock->unlock(ticket_);
    launched ? count(stream_was_ours) : undo();
    if (launched && cached_->lacks_resources) [[unlikely]]
      Session::run_or_give_up(
          [&] { thread_->cache.note_resources(vendor_, launch_.work, *cached_); });
  } else if (launched && launch_.kind == WorkKind::kernel && startup().settings.stacks) {
    Session::run_or_give_up([&] { note_capture(); });
  }
  inside_hook = false;
}

void LaunchScope::note_capture() {
  const ErrnoCancelGuard guard;
  NodeHandle node = vendor_.captured_node(launch_.stream);
  ThreadState* thread = node != nullptr ? ThreadState::open() : nullptr;
  if (thread == nullptr) return;
  thread->session.capture_stacks()->add(node, launch_.shape, thread->origins.current_stack());
}

void LaunchScope::count(bool stream_was_ours) {
  thread_->buffer.count_launch();
  if (launch_.is_programmatic) cached_->counter->count_programmatic();
  if (launch_.bytes > 0 && !(untimed_ && describe(*untimed_).kind == ReasonKind::excluded)) {
    cached_->counter->count_bytes(launch_.bytes);
  }
  if (untimed_ || !stream_was_ours) {
    cached_->counter->count_untimed(untimed_.value_or(Reason::shared_stream));
    refund();
  } else {
    cached_->counter->count_submitted();
    cached_->local_pool->spare = pair_->next;
    thread_->buffer.submit(pair_);
  }
}

void LaunchScope::refund() {
  if (choice_.prepaid_ns > 0) thread_->sampler.credit_ns += choice_.prepaid_ns;
}

void LaunchScope::undo() {
  refund();
  if (counted_for_limit_) cached_->limited_kernel->ordinal.fetch_sub(1, std::memory_order_relaxed);
}

}  // namespace gtime
