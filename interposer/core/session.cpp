#include "core/session.hpp"

#include <pthread.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "context/open_ranges.hpp"
#include "core/manners.hpp"
#include "objects/namespaces.hpp"
#include "os/host.hpp"

namespace gtime {
namespace {

// The publisher may be waiting for a network file system.
constexpr auto kFinalWriteWait = std::chrono::seconds(5);

constexpr auto kAbortWait = std::chrono::milliseconds(250);
constexpr auto kMinWait = std::chrono::milliseconds(20);
constexpr auto kSameAttempt = std::chrono::milliseconds(50);

Deadline after(std::chrono::nanoseconds wait) { return std::chrono::steady_clock::now() + wait; }

}  // namespace

Session::Session(const Startup& startup)
    : settings(startup.settings),
      run_started_unix_ns(startup.run_started_unix_ns),
      catalog(settings.names, ledger, {}),
      ranges(settings.ranges, ledger, {}),
      sampler(settings.sample_one_in, settings.max_overhead.has_value()),
      drainer(outboxes, contexts, ledger,
              Accountant(outboxes, sampler, settings, unix_now_ns() - startup.unix_ns),
              Tracker(trails, scout, ledger, settings.hang_after_ns)),
      publisher_(startup, outboxes, ledger, trails),
      pid_(getpid()) {}

Session* Session::open() {
  if (Session* session = current()) return session;
  if (!startup().refusal.empty()) {
    static constinit std::atomic<bool> reported = false;
    if (!reported && !reported.exchange(true)) report_missing_process(startup());
    return nullptr;
  }
  if (!this_rank_records()) {
    Generation::set_bypass(true);
    return nullptr;
  }
  auto fresh = std::unique_ptr<Session>(new Session(startup()));
  Session* earlier = nullptr;
  if (!current_.compare_exchange_strong(earlier, fresh.get())) return earlier;
  Session* session = fresh.release();
  session->start();
  return session;
}

void Session::start() {
  pthread_atfork(nullptr, nullptr, [] {
    current_ = nullptr;
    Generation::after_fork();
  });
  // Registered after the driver's own handlers, so it runs while the driver still works.
  std::atexit(finish_at_exit);
  std::at_quick_exit(finish_at_exit);
  drainer.start([this] { publisher_.wake(); });
  const auto on_abandoned = [this] {
    drainer.settle_and_park(after(kPendingWorkWait));
    turn_off();
  };
  publisher_.start({[this] { return take_new_definitions(); }, [this] { turn_off(); }, on_abandoned,
                    [this] { return drainer.current_pass(); }});
}

Definitions Session::take_new_definitions() {
  // The rows first, so that all that they refer to is among the rest.
  Definitions definitions = catalog.take_new_definitions();
  definitions.ranges = ranges.take_new_ranges();
  StackBook::News news = stacks.take_news();
  definitions.modules = std::move(news.modules);
  definitions.python_frames = std::move(news.python_frames);
  definitions.stacks = std::move(news.stacks);
  if (stacks.is_full()) {
    ledger.warn("a process has more stacks than gtime keeps; the rest have no call site");
  }
  if (has_lost_a_label()) {
    ledger.warn(
        "a process registered more NVTX strings than gtime keeps; their ranges are [other ranges], "
        "also to --range");
  }
  if (has_used_another_namespace) {
    ledger.warn("a process uses a library from dlmopen; whatever that launches is not counted");
  }
  return definitions;
}

void Session::finish_before_exit_of(const Vendor& vendor) {
  // start() saw to the first.
  if (vendors_.insert(&vendor).second && vendors_.size() > 1) std::atexit(finish_at_exit);
}

void Session::turn_off() {
  phase_ = Phase::off;
  Generation::advance();
  drainer.stop();
}

void Session::give_up(const char* cause) noexcept {
  if (phase_.exchange(Phase::off) == Phase::off) return;
  turn_off();
  // No allocation: the cause may be a lack of memory.
  std::array<char, 256> message{};
  std::snprintf(message.data(), message.size(), "%s; the program goes on untimed", cause);
  say(message.data());
}

void Session::finish_at_exit() {
  if (Session* session = current()) {
    session->exiting_thread_ = this_thread_id();
    session->finish();
  }
}

bool Session::finish() noexcept {
  if (getpid() != pid_) return false;
  const Unobtrusive unobtrusive;
  Phase before = Phase::timing;
  const bool was_timing = phase_.compare_exchange_strong(before, Phase::exiting);
  Generation::advance();
  // Without its final mark, the run shows that this process was not followed to its end.
  if (before == Phase::off) return false;
  // A search of PATH tries exec many times, and waits only once.
  if (std::chrono::steady_clock::now() > next_wait_.load())
    patience_ends_ = after(kPendingWorkWait);
  drainer.settle_and_park(std::max(patience_ends_.load(), after(kMinWait)));
  publisher_.finish(after(kFinalWriteWait));
  next_wait_ = after(kSameAttempt);
  return was_timing;
}

void Session::note_abort() noexcept {
  if (getpid() != pid_ || phase() != Phase::timing) return;
  const Unobtrusive unobtrusive;
  // The first takes the last launches, and the second looks for a fault.
  const Deadline deadline = after(kAbortWait);
  drainer.catch_up(deadline);
  drainer.catch_up(deadline);
  publisher_.note_abort(after(kAbortWait));
}

void Session::resume() noexcept {
  Phase before = Phase::exiting;
  if (!phase_.compare_exchange_strong(before, Phase::timing)) return;
  drainer.resume();
  publisher_.resume();
}

void Session::resume_for_exit_handler() noexcept {
  // Any other thread could prolong the exit for ever. A handler that is registered during the exit
  // runs as soon as the current one returns.
  if (exiting_thread_ == this_thread_id() && std::atexit(finish_at_exit) == 0) resume();
}

}  // namespace gtime
