#include "attached/attach_server.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/guards.hpp"
#include "os/host.hpp"
#include "ranges/origin_changes.hpp"
#include "results/row_tag.hpp"
#include "startup/attachment.hpp"
#include "vendor/generation.hpp"
#include "vendor/late_start.hpp"

namespace gtime {
namespace {

using namespace std::chrono_literals;

// The end waits for the recording's launches, until none has finished for this long. One may be
// waiting for something that the program does only afterwards.
constexpr auto kStallWait = 5s;
constexpr auto kHeartbeatInterval = 1s;
// More would be the program's memory, for a command that has been stopped.
constexpr uint64_t kMaxUnreadBytes = uint64_t{16} << 20;

// As keys of Settings::recorded. Each recording has its own of these, whatever else goes on.
constexpr std::array kOfRecording = {"delay",  "record_for", "profiler_api",   "paused",
                                     "stacks", "ranks",      "min_kernel_time"};
// These are taken when a context or a graph is first met.
constexpr std::array kOfProcess = {"timing", "graphs", "graph_memory", "pool_size"};

constexpr const char* kHasOwnSettings = "the process has the settings of its own run";

void publish_change() {
  ++Attachment::changes;
  OriginChanges::note_in_process();
}

}  // namespace

const Settings& AttachServer::intern(const std::string& variables) {
  if (const auto known = asked_.find(variables); known != asked_.end()) return known->second;
  const CLocaleGuard c_locale;
  Settings settings = read_settings({}, environment_of(variables).data(),
                                    {Setting::Scope::measure, Setting::Scope::store});
  return asked_.emplace(variables, std::move(settings)).first->second;
}

// The process's own run must go on as it was asked to. More stacks do not harm it.
const Settings& AttachServer::settings_for(const Settings& asked) {
  if (!has_own_run_) return asked;
  if (!asked.stacks) return startup().settings;
  if (!own_with_stacks_) own_with_stacks_.emplace(startup().settings).stacks = true;
  return *own_with_stacks_;
}

void AttachServer::warn_of_unused_settings(const Settings& asked, const Settings& used) {
  const auto why_unused = [&](const std::string& key, const std::string& text) -> const char* {
    const auto is_as_in = [&](const Settings& other) {
      return other.recorded.contains(key) && other.recorded.at(key) == text;
    };
    if (std::ranges::count(kOfRecording, key) > 0) return nullptr;
    if (has_own_run_) return is_as_in(used) ? nullptr : kHasOwnSettings;
    if (key == "queues") return "the driver takes it only from gtime-run";
    if (began_late && (key == "timing" || key == "graphs")) {
      const bool is_so =
          key == "timing" ? asked.timing != TimingMode::stamps : asked.graphs == GraphMode::whole;
      return is_so ? nullptr : "gtime began late";
    }
    if (std::ranges::count(kOfProcess, key) > 0 && !is_as_in(*first_))
      return "the process keeps that of its first recording";
    return nullptr;
  };
  if (asked.hang_after_ns && asked.hang_after_ns != used.hang_after_ns)
    run_->warn(fmt::format("--hang-after does not apply: {}", kHasOwnSettings));
  for (const auto& [key, text] : asked.recorded) {
    std::string flag = key;
    std::ranges::replace(flag, '_', '-');
    if (const char* why = why_unused(key, text))
      run_->warn(fmt::format("--{} does not apply: {}", flag, why));
  }
}

void AttachServer::begin(uint32_t request) {
  request_ = request;
  file_.clear();
  const Settings& asked = intern(file_.read_variables());
  const Settings& used = settings_for(asked);
  if (first_ == nullptr) first_ = &asked;
  if (!has_own_run_) callbacks_.use_settings(used);

  ProcessInfo process = describe_process(used);
  std::erase_if(process.settings, [](const auto& entry) {
    return std::ranges::count(kOfRecording, entry.first) > 0;
  });
  for (const char* key : kOfRecording) {
    if (asked.recorded.contains(key)) process.settings[key] = asked.recorded.at(key);
  }
  thread_.run([&] {
    process.command = startup().command.words(asked.keep_arguments);
    process.libraries = loaded_gpu_libraries();
  });
  Attachment::started_unix_ns = process.started_unix_ns;
  run_.emplace(number_, asked, std::move(process), callbacks_.all_definitions(),
               callbacks_.status());
  warn_of_unused_settings(asked, used);

  Attachment::in_force = &used;
  Attachment::shares_settings = has_own_run_;
  Attachment::is_paused = file_.header()->is_paused.load();
  Attachment::number = number_;
  Attachment::asked = &asked;
  publish_change();
  if (began_late) Generation::set_bypass(false);
  callbacks_.await_drain_pass();
  file_.header()->accepted = request;
}

void AttachServer::stop_tagging() {
  Attachment::asked = nullptr;
  if (has_own_run_) Attachment::in_force = nullptr;
  publish_change();
  // Nothing rests on the calls that it would see meanwhile.
  if (began_late && !has_own_run_) Generation::set_bypass(true);
  run_->end_calls(monotonic_now_ns());
}

bool AttachServer::has_waited_enough() {
  const auto now = std::chrono::steady_clock::now();
  const uint64_t unsettled = run_->unsettled();
  if (unsettled != ending_->first) ending_.emplace(unsettled, now);
  return unsettled == 0 || now - ending_->second > kStallWait;
}

void AttachServer::send(bool is_last) {
  const auto now = std::chrono::steady_clock::now();
  if (!is_last && !run_->has_news() && now < next_heartbeat_) return;
  next_heartbeat_ = now + kHeartbeatInterval;
  ProcessStatus status = callbacks_.status();
  status.finished = is_last;
  status.paused = Attachment::is_paused;
  const AttachHeader& header = *file_.header();
  const bool has_room = is_last || header.written - header.taken < kMaxUnreadBytes;
  if (has_room && file_.add_message(run_->message(status))) return run_->note_sent();
  run_->drop_single_launches();
}

void AttachServer::end() {
  if (!ending_) stop_tagging();
  // A launch that was under way just now must not go to the next recording, and one that is stuck
  // to none of the next few. Otherwise numbers are used again, since each has counters of its own.
  number_ ^= 1;
  if (!ending_ || run_->unsettled() > 0) number_ = number_ + 2 > kLastRecording ? 2 : number_ + 2;
  run_.reset();
  ending_.reset();
  callbacks_.set_ending(false);
}

bool AttachServer::serve(bool process_ends) {
  const bool is_invited = is_invited_.exchange(false);
  if (file_.header() == nullptr && (std::exchange(is_to_open_, false) || is_invited))
    file_.open(is_invited);
  AttachHeader* header = file_.header();
  if (header == nullptr) return false;

  const uint32_t request = header->request;
  if (run_ && (request != request_ || !file_.has_reader())) {
    end();
    file_.clear();
  }
  try {
    if (request != request_ && !process_ends) begin(request);
  } catch (const BadSetting&) {
    // Only another release's command sends one. It gives up when no answer comes.
  }
  if (!run_) return is_invited;

  if (const bool is_paused = header->is_paused;
      Attachment::is_paused.exchange(is_paused) != is_paused) {
    OriginChanges::note_in_process();
    next_heartbeat_ = {};
  }
  const bool is_last = process_ends || (ending_ && has_waited_enough());
  if (is_last && !process_ends && run_->unsettled() > 0) {
    run_->warn(
        fmt::format("the end waited until no launch had finished for {} s; synchronise first "
                    "to have longer ones timed",
                    kStallWait.count()));
  }
  send(is_last);
  if (is_last) {
    end();
  } else if (!ending_ && header->end_request == request) {
    stop_tagging();
    ending_.emplace(UINT64_MAX, Deadline());
    callbacks_.set_ending(true);
    // The next collection then has the last calls.
    callbacks_.await_drain_pass();
    return true;
  }
  return is_invited;
}

}  // namespace gtime
