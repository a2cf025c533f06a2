#include "core/launch.hpp"

#include <pthread.h>

#include <cerrno>
#include <utility>

#include "core/manners.hpp"
#include "core/site_cache.hpp"
#include "core/tick_clock.hpp"

namespace gtime {
namespace {

// A pool that grows by this much is not being drained often enough.
constexpr uint32_t kPairsPerWakeUp = 256;

constinit thread_local SiteCache* thread_cache = nullptr;

// A key rather than a thread_local destructor, whose registration takes the dynamic loader's lock.
pthread_key_t thread_exit_key() {
  static const pthread_key_t key = [] {
    pthread_key_t created{};
    const int error = pthread_key_create(&created, [](void*) {
      // A cache from before a fork belongs to the parent's session.
      SiteCache* cache = std::exchange(thread_cache, nullptr);
      if (cache != nullptr && &cache->session == Session::current()) delete cache;
    });
    if (error != 0) throw std::system_error(error, std::generic_category(), "pthread_key_create");
    return created;
  }();
  return key;
}

SiteCache* this_threads_cache() {
  if (thread_cache != nullptr && &thread_cache->session == Session::current()) return thread_cache;
  const Unobtrusive unobtrusive;
  Session* session = Session::open();
  if (session == nullptr) return nullptr;
  thread_cache = new SiteCache(*session);
  pthread_setspecific(thread_exit_key(), thread_cache);
  return thread_cache;
}

EventPair* grow_pool(Session& session, Context& context) {
  if (context.pool.is_at_capacity() || context.pool.was_refused()) return nullptr;
  const Unobtrusive unobtrusive;
  const BesideCapture beside_capture(context.vendor);
  EventPair* batch = context.pool.create_batch(context.vendor, context.handle);
  if (context.pool.size() % kPairsPerWakeUp == 0) session.drainer.wake();
  if (context.pool.was_refused()) {
    session.ledger.warn("the driver refuses to create more events, so some launches are not timed");
  }
  return batch;
}

// Applies --skip and --max-timed. The kernel's shared count stops moving once it is past both.
std::optional<Reason> take_ordinal(KernelState& kernel, const Settings& settings, bool& taken) {
  const uint64_t last_limit = settings.skip + settings.max_timed.value_or(0);
  uint64_t ordinal = last_limit;
  if (last_limit > 0 && kernel.ordinal.load(std::memory_order_relaxed) < last_limit) {
    ordinal = kernel.ordinal.fetch_add(1, std::memory_order_relaxed);
    taken = true;
  }
  if (ordinal < settings.skip) return Reason::warm_up;
  if (settings.max_timed && ordinal >= last_limit) return Reason::max_timed;
  return std::nullopt;
}

}  // namespace

LaunchScope::LaunchScope(Vendor& vendor, const Launch& launch) noexcept
    : vendor_(vendor), launch_(launch), outermost_(!std::exchange(inside_hook, true)) {
  if (!outermost_ || launch.work == nullptr) return;
  const int program_errno = errno;
  try {
    begin();
  } catch (const std::exception& error) {
    if (Session* session = Session::current()) session->give_up(error.what());
  }
  errno = program_errno;
}

void LaunchScope::begin() {
  // First of all: during a capture, even asking for the stream's id would spoil it.
  if (!vendor_.runs_now(launch_.stream)) return;
  cache_ = this_threads_cache();
  if (cache_ == nullptr) return;
  Session& session = cache_->session;
  if (session.phase() == Session::Phase::exiting) session.resume_for_exit_handler();
  const Session::Phase phase = session.phase();
  if (phase == Session::Phase::off) return;
  const std::optional<StreamKey> stream = vendor_.identify(launch_.stream);
  Site* site = stream ? cache_->find(vendor_, launch_, *stream) : nullptr;
  if (site == nullptr) return;

  untimed_ = site->excluded;
  if (!untimed_) untimed_ = take_ordinal(*site->kernel, session.settings, took_ordinal_);
  if (!untimed_) untimed_ = launch_.untimeable;
  if (!untimed_ && phase == Session::Phase::exiting) untimed_ = Reason::unfinished_at_exit;
  if (Lease& lease = *site->lease; !untimed_ && lease.spare == nullptr) {
    EventPool& pool = lease.context->pool;
    lease.spare = pool.take_batch();
    if (lease.spare == nullptr) lease.spare = grow_pool(session, *lease.context);
    if (lease.spare == nullptr)
      untimed_ = pool.was_refused() ? Reason::event_failed : Reason::pool_empty;
  }

  // Nothing throws from here on. An untimed launch takes its turn too, or it could land in
  // another thread's bracket.
  site_ = site;
  ticket_ = site->turn->enter();
  if (!untimed_ && !ticket_.holds_turn) untimed_ = Reason::shared_stream;
  if (!untimed_) start_bracket();
}

void LaunchScope::start_bracket() {
  EventPair* pair = site_->lease->spare;
  if (pair->next != nullptr) prefetch(pair->next);
  pair->lane = site_->lane;
  pair->row = site_->row;
  pair->stream = site_->stream;
  pair->thread = cache_->thread_id;
  pair->kind = launch_.kind;
  pair->before_start = read_ticks();
  if (vendor_.record(pair->start, launch_.stream)) {
    pair_ = pair;
    pair->before_call = read_ticks();
  } else {
    untimed_ = Reason::event_failed;
  }
}

void LaunchScope::finish(bool launched) noexcept {
  if (!outermost_) return;
  if (pair_ != nullptr && launched) {
    pair_->after_call = read_ticks();
    const int program_errno = errno;
    const bool recorded = vendor_.record(pair_->stop, launch_.stream);
    pair_->after_stop = read_ticks();
    // If another thread has just begun a capture here, querying these events would spoil it.
    if (!recorded || !vendor_.runs_now(launch_.stream)) untimed_ = Reason::event_failed;
    errno = program_errno;
  }
  if (site_ != nullptr) count(launched, site_->turn->leave(ticket_));
  inside_hook = false;
}

void LaunchScope::count(bool launched, bool stream_was_ours) {
  if (!launched) {
    if (took_ordinal_) site_->kernel->ordinal.fetch_sub(1, std::memory_order_relaxed);
  } else if (untimed_ || !stream_was_ours) {
    site_->counter->count_untimed(untimed_.value_or(Reason::shared_stream));
  } else {
    site_->counter->count_bracketed();
    site_->lease->spare = pair_->next;
    cache_->outbox.submit(pair_);
  }
}

}  // namespace gtime
