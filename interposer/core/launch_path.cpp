#include "core/launch_path.hpp"

#include <pthread.h>

#include <cerrno>
#include <utility>

#include "core/manners.hpp"

namespace gtime {
namespace {

// A pool that grows by this much is not being drained often enough.
constexpr uint32_t kPairsPerWakeUp = 256;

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

// A copy goes round the hardware queue, and its events do not. Jobs that choose one queue overlap
// copies with kernels, and some have kernels that wait for those copies.
bool would_wait_for_other_streams(const Context& context) {
  return context.info.queues == 1 && context.streams > 1;
}

}  // namespace

Site* look_up_site(Vendor& vendor, const Launch& launch) {
  if (launch.work == nullptr) return nullptr;
  const std::optional<uint64_t> calm = Generation::if_calm();
  // First of all: during a capture, even asking for the stream's id would spoil it.
  if (!vendor.runs_now(launch.stream)) return nullptr;
  SiteCache* cache = this_threads_cache();
  if (cache == nullptr) return nullptr;
  Session& session = cache->session;
  if (session.phase() == Session::Phase::exiting) session.resume_for_exit_handler();
  const Session::Phase phase = session.phase();
  if (phase == Session::Phase::off) return nullptr;
  const std::optional<StreamKey> stream = vendor.identify(launch.stream);
  Site* site = stream ? cache->find(vendor, launch, *stream) : nullptr;
  if (site != nullptr && phase == Session::Phase::timing) site->confirmed = calm.value_or(0);
  return site;
}

LaunchScope::LaunchScope(Vendor& vendor, const Launch& launch, const Recollection& known) noexcept
    : vendor_(vendor), launch_(launch), generation_(known.generation), site_(known.site) {
  inside_hook = true;
  const int program_errno = errno;
  bool counted = false;
  try {
    counted = prepare(known);
  } catch (const std::exception& error) {
    if (Session* session = Session::current()) session->give_up(error.what());
  }
  if (counted) {
    ticket_ = site_->turn->enter(need_of(launch_, !untimed_));
    if (untimed_ && !exiting_ && site_->trail->wants_marker())
      place_marker(vendor_, launch_, *site_->trail);
    position_ = site_->add_to_trail(ticket_);
    if (!untimed_ && ticket_.place == StreamTurn::Place::intruder) untimed_ = Reason::shared_stream;
    if (!untimed_) start_bracket();
  } else {
    undo();
    site_ = nullptr;
  }
  errno = program_errno;
}

bool LaunchScope::prepare(const Recollection& known) {
  if (known.site == nullptr && !look_up()) return false;
  decide(known.drawn_one_in);
  if (untimed_) return true;
  if (known.site != nullptr && !vendor_.still_runs_now(launch_.stream)) return false;
  if (site_->lease->spare == nullptr) refill(*site_->lease);
  return true;
}

[[gnu::noinline]] bool LaunchScope::look_up() {
  site_ = look_up_site(vendor_, launch_);
  cache_ = thread_cache;
  if (site_ != nullptr) exiting_ = cache_->session.phase() != Session::Phase::timing;
  return site_ != nullptr;
}

void LaunchScope::decide(uint32_t drawn_one_in) {
  untimed_ = site_->filter(cache_->session.settings, took_ordinal_);
  if (!untimed_) untimed_ = launch_.untimeable;
  if (!untimed_ && is_transfer(launch_.kind) &&
      would_wait_for_other_streams(*site_->lease->context)) {
    untimed_ = Reason::single_queue;
  }
  if (!untimed_ && exiting_) untimed_ = Reason::unfinished_at_exit;
  if (untimed_ || site_->stratum == nullptr) return;
  Stratum& stratum = *site_->stratum;
  if (drawn_one_in == 0) drawn_one_in = Sampler::draw(stratum, cache_->random);
  if (drawn_one_in != 0)
    choice_ = cache_->session.sampler.admit(stratum, drawn_one_in, cache_->random);
  if (drawn_one_in == 0 || choice_.weight == 0) untimed_ = Reason::sampled_out;
}

void LaunchScope::refill(Lease& lease) {
  EventPool& pool = lease.context->pool;
  lease.spare = pool.take_batch();
  if (lease.spare == nullptr) lease.spare = grow_pool(cache_->session, *lease.context);
  if (lease.spare == nullptr)
    untimed_ = pool.was_refused() ? Reason::event_failed : Reason::pool_empty;
}

void LaunchScope::start_bracket() {
  EventPair* pair = site_->lease->spare;
  prefetch_event(pair->start);
  prefetch_event(pair->stop);
  if (pair->next != nullptr) prefetch(pair->next);
  if (pair->probe == nullptr) pair->probe = pair->context->pool.take_probe();
  pair->lane = site_->lane;
  pair->row = site_->row;
  pair->position = static_cast<uint32_t>(position_);
  pair->stream = static_cast<uint16_t>(site_->stream);
  pair->range_visits = cache_->origins.range_visits();
  pair->thread = cache_->thread_id;
  pair->submission = site_->submission;
  pair->staged_mib = launch_.is_staged ? staged_mib_of(launch_.bytes) : 0;
  pair->ends_on_host = launch_.ends_on_host;
  pair->call_loads = site_->call_loads;
  pair->weight = choice_.weight;
  pair->stratum = site_->stratum;
  pair->prepaid_ns = choice_.prepaid_ns;
  // A sampled launch finds the driver's event code cold, and would read longer than one among many.
  pair->is_rehearsed =
      choice_.weight > 1 && site_->stratum->is_delicate.load(std::memory_order_relaxed);
  if (pair->is_rehearsed) vendor_.record(pair->stop, launch_.stream);
  pair->stamps.before_start = read_ticks();
  if (vendor_.record(pair->start, launch_.stream)) {
    pair_ = pair;
    pair->stamps.before_call = read_ticks();
  } else {
    untimed_ = Reason::event_failed;
  }
}

void LaunchScope::stop_bracket() {
  const int program_errno = errno;
  pair_->stamps.after_call = read_ticks();
  const bool recorded = vendor_.record(pair_->stop, launch_.stream);
  pair_->stamps.after_stop = read_ticks();
  if (pair_->probe != nullptr) {
    pair_->probes = vendor_.record(pair_->probe, launch_.stream);
    pair_->after_probe = read_ticks();
  }
  // If another thread has just begun a capture here, querying these events would spoil it.
  const bool runs = Generation::if_calm() == generation_ || vendor_.runs_now(launch_.stream);
  if (!recorded || !runs) untimed_ = Reason::event_failed;
  // The program may count on a query of the stream to succeed now.
  if (launch_.ends_on_host && !untimed_)
    vendor_.let_fire(pair_->probes ? pair_->probe : pair_->stop);
  site_->call_loads = false;
  errno = program_errno;
}

void LaunchScope::finish(bool launched) noexcept {
  if (pair_ != nullptr && launched) stop_bracket();
  if (site_ != nullptr) {
    if (!launched) site_->trail->take_back(position_);
    const bool stream_was_ours = site_->turn->leave(ticket_);
    launched ? count(stream_was_ours) : undo();
    if (launched && site_->lacks_resources) [[unlikely]]
      note_resources();
  } else if (launched && launch_.kind == WorkKind::kernel && startup().settings.stacks) {
    note_capture();
  }
  inside_hook = false;
}

void LaunchScope::note_resources() noexcept {
  try {
    cache_->note_resources(vendor_, launch_.work, *site_);
  } catch (const std::exception& error) {
    cache_->session.give_up(error.what());
  }
}

void LaunchScope::note_capture() noexcept {
  const Unobtrusive unobtrusive;
  try {
    NodeHandle node = vendor_.captured_node(launch_.stream);
    SiteCache* cache = node != nullptr ? this_threads_cache() : nullptr;
    if (cache == nullptr) return;
    cache->session.captures.add(node, launch_.shape, cache->origins.current_stack());
  } catch (const std::exception& error) {
    if (Session* session = Session::current()) session->give_up(error.what());
  }
}

void LaunchScope::count(bool stream_was_ours) {
  cache_->outbox.count_launch();
  if (launch_.is_programmatic) site_->counter->count_programmatic();
  if (launch_.bytes > 0 && !(untimed_ && describe(*untimed_).fate == Fate::excluded)) {
    site_->counter->count_bytes(launch_.bytes);
  }
  if (untimed_ || !stream_was_ours) {
    site_->counter->count_untimed(untimed_.value_or(Reason::shared_stream));
    refund();
  } else {
    site_->counter->count_bracketed();
    site_->lease->spare = pair_->next;
    cache_->outbox.submit(pair_);
  }
}

void LaunchScope::refund() {
  if (choice_.prepaid_ns > 0) cache_->session.sampler.credit_ns += choice_.prepaid_ns;
}

void LaunchScope::undo() {
  refund();
  if (took_ordinal_) site_->limited->ordinal.fetch_sub(1, std::memory_order_relaxed);
}

}  // namespace gtime
