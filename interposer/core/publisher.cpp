#include "core/publisher.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <utility>

#include "config/job.hpp"
#include "core/manners.hpp"
#include "core/window.hpp"
#include "record/host.hpp"
#include "record/run_folder.hpp"

namespace gtime {
namespace {

using namespace std::chrono_literals;

constexpr auto kFirstWriteWait = 50ms;
// Lets a reader on another host tell a quiet process from a dead one.
constexpr auto kHeartbeatInterval = 2s;
constexpr int kShimThreads = 2;

}  // namespace

Publisher::Publisher(const Startup& startup, Outboxes& outboxes, Ledger& ledger)
    : startup_(startup), outboxes_(outboxes), ledger_(ledger) {
  facts_.run_id = startup.settings.run_id;
  facts_.job = job_id(environ);
  facts_.rank = job_rank(environ);
  facts_.started_unix_ns = unix_now_ns();
  facts_.started_monotonic_ns = monotonic_now_ns();
  facts_.settings = startup.settings.recorded;
  facts_.gpu_variables = gpu_variables(environ);
}

void Publisher::start(Callbacks callbacks) {
  callbacks_ = std::move(callbacks);
  next_heartbeat_ = std::chrono::steady_clock::now() + kFlushInterval;
  worker_.start(kThreadName, [this] { return pass(); });
  worker_.await_pass(std::chrono::steady_clock::now() + kFirstWriteWait);
}

void Publisher::finish(Deadline deadline) {
  finished_ = true;
  worker_.await_pass(deadline);
}

Worker::Rest Publisher::pass() {
  try {
    if (!totals_) open_run();
  } catch (const std::exception& error) {
    say(fmt::format("GTIME_OUTPUT: {}; the program runs untimed", error.what()));
    callbacks_.on_no_folder();
    return std::nullopt;
  }

  bool abandoned = false;
  try {
    const auto now = std::chrono::steady_clock::now();
    const bool heartbeat_due = now >= next_heartbeat_;
    if (heartbeat_due) next_heartbeat_ = now + kHeartbeatInterval;
    // After pthread_exit in main, the shim's threads must not keep the process alive.
    abandoned = heartbeat_due && threads_outliving_main() == kShimThreads;
    if (abandoned) {
      callbacks_.on_abandoned();
      finished_ = true;
    }
    publish(heartbeat_due);
  } catch (const std::bad_alloc&) {
    say("out of memory; some launches are missing from the run");
  }
  rest_ = std::min(rest_ + rest_ / 4 + 1ms, kFlushInterval);
  return abandoned ? std::nullopt : Worker::Rest(rest_);
}

void Publisher::open_run() {
  const Settings& settings = startup_.settings;
  facts_.identity = this_process();
  facts_.command = this_command();
  const RunFacts run{.id = settings.run_id,
                     .gtime_version = GTIME_VERSION,
                     .command = facts_.command,
                     .started_unix_ns = startup_.unix_ns,
                     .settings = settings.recorded,
                     .root = facts_.identity};
  std::filesystem::path folder = startup_.folder;
  Claim claim = claim_run_folder(folder, run, settings.overwrite);
  std::string detour;
  if (is_refusal(claim)) {
    detour = fmt::format("{} holds another run, so this one goes beside it; ", folder.native());
    folder = folder_beside(folder, run.id);
    claim = claim_run_folder(folder, run, false);
  }
  if (is_refusal(claim)) {
    throw std::runtime_error(fmt::format("{} holds another run", folder.native()));
  }
  if (claim == Claim::created && (!settings.quiet || !detour.empty())) {
    say(fmt::format("{}read the run with: {}", detour, report_command(folder)));
  }
  const std::string stem = process_file_stem(facts_.identity);
  timeline_.emplace(folder, stem, settings.max_size_bytes);
  totals_.emplace(folder / (stem + std::string(kTotalsSuffix)));
}

void Publisher::publish(bool heartbeat_due) {
  const bool finished = finished_;
  // In this order, every timed launch has been counted and every counted row has been defined.
  Ledger::Page page = ledger_.take();
  const int64_t now_ns = unix_now_ns();
  for (Outbox* outbox = outboxes_.first(); outbox != nullptr; outbox = outbox->next()) {
    outbox->sweep(page.totals, now_ns / std::nano::den);
  }
  TotalsWriter::Update update;
  update.totals = std::move(page.totals);
  update.definitions = callbacks_.take_new_definitions();

  const Definitions& added = update.definitions;
  activity_.add(added, page.timeline);
  if (const int64_t least_ns = startup_.settings.min_kernel_ns; least_ns > 0) {
    std::erase_if(page.timeline, [&](const auto& entry) { return entry.duration_ns < least_ns; });
  }
  const bool has_news = !update.totals.empty() || !added.empty();
  if (!std::exchange(announced_, true)) update.facts = facts_;
  if (!update.facts && !has_news && !heartbeat_due && finished == status_.finished) return;
  // A library that matters is one that brought a new kernel.
  libraries_stale_ = libraries_stale_ || !added.kernels.empty();
  if (libraries_stale_ && (heartbeat_due || finished)) {
    facts_.libraries = loaded_gpu_libraries();
    update.facts = facts_;
    libraries_stale_ = false;
  }

  const auto attempt = [&](const auto& write) {
    try {
      write();
    } catch (const std::system_error& error) {
      if (!std::exchange(write_failed_, true)) {
        ledger_.warn(fmt::format("{}; gtime keeps the totals and goes on trying", error.what()));
      }
    }
  };
  std::span<const TimelineEntry> unwritten = page.timeline;
  attempt([&] { timeline_->write(unwritten); });
  status_ = {
      .finished = finished,
      .at_unix_ns = now_ns,
      .timeline_dropped = status_.timeline_dropped + page.timeline_dropped + unwritten.size(),
      .warnings = ledger_.warnings(),
      .calibrations = std::move(page.calibrations),
      .overhead = page.overhead,
      .activities = activity_.activities(),
      .profiler_starts = Window::profiler_starts()};
  update.status = status_;
  attempt([&] { totals_->write(std::move(update)); });
}

}  // namespace gtime
