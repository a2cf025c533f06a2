#include "session/session.hpp"

#include <fmt/format.h>
#include <pthread.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <thread>

#include "base/guards.hpp"
#include "base/log.hpp"
#include "objects/hook_limit.hpp"
#include "objects/namespaces.hpp"
#include "os/host.hpp"
#include "ranges/open_ranges.hpp"
#include "ranges/window.hpp"
#include "startup/attachment.hpp"
#include "vendor/generation.hpp"
#include "vendor/late_start.hpp"

namespace gtime {
namespace {

// The write thread may be waiting for a network file system.
constexpr auto kFinalWriteWait = std::chrono::seconds(5);

constexpr auto kAbortWait = std::chrono::milliseconds(250);
constexpr auto kDrainPassWait = std::chrono::milliseconds(100);
constexpr auto kMinWait = std::chrono::milliseconds(20);
constexpr auto kSameAttempt = std::chrono::milliseconds(50);

// Where every launch is timed, waking the drain thread for each would cost more than its polling.
constexpr int64_t kPollingLingerNs = 5'000'000;

Deadline after(std::chrono::nanoseconds wait) { return std::chrono::steady_clock::now() + wait; }

void report_missing_once(const std::string& cause) {
  static constinit std::atomic<bool> reported = false;
  if (!reported && !reported.exchange(true))
    FileThread().run([&] { report_missing_process(cause); });
}

void trace_range(const OpenRange& range) noexcept {
  const int64_t ended = read_ticks();
  ThreadState* thread = inside_hook ? nullptr : ThreadState::open_if_tracing();
  if (thread == nullptr || thread->tracer.is_off() || current_settings().no_ranges) return;
  const int program_errno = errno;
  Session::run_or_give_up([&] {
    if (const uint32_t id = thread->origins.id_of(range))
      thread->tracer.add_span(CallKind::range, range.began_ticks, ended, id);
  });
  errno = program_errno;
}

}  // namespace

Session::Session(const Startup& startup, bool has_own_run)
    : startup_(startup),
      journal_([this] { return take_new_definitions(); }),
      results_(&journal_),
      ids_(startup.settings.names, warnings_, {}),
      ranges_(startup.settings.ranges, warnings_, {}),
      sampler_(startup.settings.sample_one_in, startup.settings.max_overhead.has_value()),
      buffers_(&journal_),
      polling_([this](bool moves) {
        moves ? drain_thread_.wake_on_another_core() : drain_thread_.wake();
      }),
      drain_thread_(
          buffers_, contexts_, results_, polling_,
          OverheadController(buffers_, sampler_, startup.settings, unix_now_ns() - startup.unix_ns),
          ProgressTracker(histories_, idle_probe_, results_, startup.settings.hang_after_ns)),
      writer_(startup, has_own_run, journal_, buffers_, results_, warnings_, histories_),
      python_sampler_(buffers_, stacks_, results_),
      context_manager_(contexts_, drain_thread_, ids_, warnings_,
                       [this](const Vendor& vendor) { finish_before_exit_of(vendor); }),
      streams_(ids_, histories_, idle_probe_),
      pid_(getpid()) {
  set_sampling_costs(startup.settings);
}

void Session::set_sampling_costs(const Settings& settings) {
  polling_.set_linger(settings.samples() ? 0 : kPollingLingerNs);
  stack_budgets_.set_max_overhead(settings.max_overhead);
}

void Session::use_settings(const Settings& settings) {
  ids_.set_filter(settings.names);
  ranges_.set_selection(settings.ranges);
  sampler_.set_rates(settings.sample_one_in, settings.max_overhead.has_value());
  set_sampling_costs(settings);
  drain_thread_.use_settings(settings);
  drain_thread_.catch_up(after(kDrainPassWait));
  strata_.restart();
}

ThreadState Session::make_thread_state() {
  ThreadBuffer& buffer = buffers_.acquire();
  const int32_t id = this_thread_id();
  return {
      .session = *this,
      .sampler = sampler_,
      .results = results_,
      .polling = polling_,
      .buffer = buffer,
      .random = Random(unix_now_ns() ^ uint64_t{static_cast<uint32_t>(id)} << 40),
      .id = id,
      .origins = OriginFinder(startup_, ranges_, stacks_, ids_),
      .cache = LaunchCache(handle_tables(), strata_, results_, buffer),
      .tracer = CallTracer(buffer.calls, id, stack_budgets_, python_sampler_, drain_thread_, ids_)};
}

Session* Session::open() {
  if (Session* session = current()) return session;
  if (has_own_run()) return create(true);
  if (!startup().settings_error.empty()) report_missing_once(startup().settings_error);
  Generation::set_bypass(true);
  return nullptr;
}

void Session::invite_attach() {
  Session* session = current();
  if (session == nullptr) {
    const bool has_run = has_own_run();
    // Such as a rank that --ranks leaves out.
    if (!has_run && Generation::is_bypass(Generation::now())) begin_late();
    session = create(has_run);
    if (session == nullptr) return;
    session->may_precede_driver_ = true;
  }
  session->retry_threads();
  session->writer_.invite_attach();
}

void Session::begin_late() {
  began_late = true;
  Generation::allow_for_unseen_captures();
}

Session* Session::create(bool has_own_run) {
  // Not a mutex, which a fork could leave locked.
  static constinit std::atomic<pid_t> opening_process = 0;
  const ErrnoCancelGuard guard;
  for (const pid_t self = getpid(); opening_process.exchange(self) == self;)
    std::this_thread::sleep_for(std::chrono::microseconds(50));
  const auto release = [](std::atomic<pid_t>* process) { *process = 0; };
  std::unique_ptr<std::atomic<pid_t>, decltype(release)> opening(&opening_process);
  Session* earlier = current();
  Session* session = earlier;
  try {
    if (earlier == nullptr) current_ = session = new Session(startup(), has_own_run);
  } catch (const std::bad_alloc&) {
    report_missing_once("out of memory");
  }
  opening.reset();
  if (session != earlier) session->start();
  return session;
}

void Session::start() {
  pthread_atfork(nullptr, nullptr, [] {
    if (Session* parents = current_.exchange(nullptr)) parents->journal_.replace_memory();
    Attachment::asked = nullptr;
    Attachment::in_force = nullptr;
    Generation::after_fork();
  });
  // Registered after the driver's own handlers, so it runs while the driver still works.
  std::atexit(finish_at_exit);
  std::at_quick_exit(finish_at_exit);
  if (!startup_.settings.no_ranges) on_range_end = trace_range;
  if (start_threads()) return;
  Phase before = Phase::timing;
  phase_.compare_exchange_strong(before, Phase::no_threads);
  Generation::advance();
}

bool Session::start_threads() {
  const ErrnoCancelGuard guard;
  const auto on_orphaned = [this] {
    drain_thread_.drain_and_suspend(after(kPendingWorkWait));
    turn_off();
  };
  try {
    drain_thread_.start([this] { writer_.wake(); }, [this] { writer_.write_soon(); });
    writer_.start({[this] { warn_of_limits(); }, [this] { turn_off(); }, on_orphaned,
                   [this] { return drain_thread_.current_pass(); },
                   [this] { return python_sampler_.is_running() ? 3 : 2; },
                   [this](uint32_t row) { return ids_.excluded_row(row); },
                   [this](const Settings& settings) { use_settings(settings); },
                   [this] { drain_thread_.catch_up(after(kDrainPassWait)); },
                   [this](bool is_ending) { drain_thread_.set_recording_ending(is_ending); }});
    return true;
  } catch (const std::system_error& error) {
    writer_.note_no_threads(error.code().value());
    warnings_.warn(fmt::format("{}; gtime counts the launches and goes on trying", error.what()));
    return false;
  }
}

void Session::retry_threads() {
  const std::unique_lock lock(retry_mutex_, std::try_to_lock);
  Phase before = Phase::no_threads;
  if (lock && phase() == before && retries_.try_take() && start_threads())
    phase_.compare_exchange_strong(before, Phase::timing);
}

Definitions Session::take_new_definitions() {
  // The rows first, so that all that they refer to is among the rest.
  Definitions definitions = ids_.take_new_definitions();
  definitions.ranges = ranges_.take_new_ranges();
  StackTable::NewDefinitions added = stacks_.take_new_definitions();
  definitions.modules = std::move(added.modules);
  definitions.python_frames = std::move(added.python_frames);
  definitions.stacks = std::move(added.stacks);
  return definitions;
}

void Session::warn_of_limits() {
  if (stacks_.is_full() && current_settings().stacks) {
    warnings_.warn("a process has more stacks than gtime keeps; the rest have no call site");
  }
  if (has_lost_a_label()) {
    warnings_.warn(
        "a process registered more NVTX strings than gtime keeps; their ranges are [other ranges], "
        "also to --range");
  }
  if (const char* function = function_at_hook_limit.exchange(nullptr)) {
    warnings_.warn(std::string("a process has more copies of ") + function +
                   " than gtime can hook; calls of the rest are not counted");
  }
  if (has_ended_an_open_range()) {
    warnings_.warn("a process has more started ranges open than gtime keeps; the oldest end early");
  }
  if (has_used_another_namespace) {
    warnings_.warn("a process uses a library from dlmopen; whatever that launches is not counted");
  }
}

// Makes the exit drain before this vendor's library shuts down, although it may have been loaded
// after the first launch.
void Session::finish_before_exit_of(const Vendor& vendor) {
  // start() saw to the first, if a launch began the session.
  if (vendors_.insert(&vendor).second && (vendors_.size() > 1 || may_precede_driver_))
    std::atexit(finish_at_exit);
}

void Session::turn_off() {
  phase_ = Phase::off;
  Generation::advance();
  drain_thread_.stop();
  python_sampler_.stop();
}

void Session::give_up(const char* cause) noexcept {
  if (phase_.exchange(Phase::off) == Phase::off) return;
  turn_off();
  std::snprintf(give_up_message_.data(), give_up_message_.size(), "%s; the program goes on untimed",
                cause);
  writer_.note_gap(give_up_message_.data());
  log_message(give_up_message_.data());
}

void Session::finish_at_exit() {
  if (Session* session = current()) {
    if (auto* call = before_exit.load()) call();
    run_or_give_up([&] { session->retry_threads(); });
    session->exiting_thread_ = this_thread_id();
    session->finish();
  }
}

bool Session::finish() noexcept {
  if (getpid() != pid_) return false;
  const ErrnoCancelGuard guard;
  Phase before = Phase::timing;
  const bool was_timing = phase_.compare_exchange_strong(before, Phase::exiting);
  Generation::advance();
  // Without its final mark, the run shows that this process was not followed to its end.
  if (before == Phase::off) return false;
  if (before == Phase::no_threads) {
    writer_.finish(after({}));
    return true;
  }
  // A search of PATH tries exec many times, and waits only once.
  if (std::chrono::steady_clock::now() > next_wait_.load()) wait_ends_ = after(kPendingWorkWait);
  drain_thread_.drain_and_suspend(std::max(wait_ends_.load(), after(kMinWait)));
  writer_.finish(after(kFinalWriteWait));
  next_wait_ = after(kSameAttempt);
  return was_timing;
}

void Session::note_abort() noexcept {
  if (getpid() != pid_ || phase() != Phase::timing) return;
  const ErrnoCancelGuard guard;
  drain_thread_.drain_before_abort(after(kAbortWait));
  writer_.note_abort(after(kAbortWait));
}

void Session::resume() noexcept {
  if (phase() == Phase::no_threads) return writer_.resume();
  Phase before = Phase::exiting;
  if (!phase_.compare_exchange_strong(before, Phase::timing)) return;
  drain_thread_.resume();
  writer_.resume();
}

void Session::resume_for_exit_handler() noexcept {
  // Any other thread could prolong the exit for ever. A handler that is registered during the exit
  // runs as soon as the current one returns.
  if (exiting_thread_ == this_thread_id() && std::atexit(finish_at_exit) == 0) resume();
}

}  // namespace gtime
