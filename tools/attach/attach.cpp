#include "attach/attach.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>

#include "attach/recording.hpp"
#include "attach/targets.hpp"
#include "inject/shim_calls.hpp"
#include "os/host.hpp"
#include "recorder/close_run.hpp"
#include "recorder/gpu_poller.hpp"
#include "recorder/heartbeat.hpp"
#include "report/json.hpp"
#include "report/units.hpp"

namespace gtime::attach {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto kUpdateInterval = 20ms;
constexpr auto kEndingInterval = 1ms;

// These signals end the recording, and not this process.
class EndRequests {
 public:
  explicit EndRequests(const std::vector<int>& numbers) {
    sigemptyset(&signals_);
    for (const int number : numbers) sigaddset(&signals_, number);
    sigprocmask(SIG_BLOCK, &signals_, nullptr);
    signal(SIGPIPE, SIG_IGN);
    file_ = Descriptor(signalfd(-1, &signals_, SFD_CLOEXEC | SFD_NONBLOCK));
  }
  EndRequests(const EndRequests&) = delete;
  EndRequests& operator=(const EndRequests&) = delete;
  ~EndRequests() {
    while (await(0ms)) {
    }
    sigprocmask(SIG_UNBLOCK, &signals_, nullptr);
  }

  // Whether one came within that time.
  bool await(std::chrono::milliseconds time) const {
    pollfd watched{file_.get(), POLLIN};
    signalfd_siginfo taken{};
    return poll(&watched, 1, static_cast<int>(time.count())) > 0 &&
           read(file_.get(), &taken, sizeof taken) > 0;
  }

 private:
  sigset_t signals_{};
  Descriptor file_;
};

void record_until_end(Recording& recording, const Settings& settings, const EndRequests& requests) {
  const auto window_opens = Clock::now() + std::chrono::nanoseconds(settings.delay_ns);
  std::optional<Clock::time_point> end;
  while (recording.update() && !(end && Clock::now() >= *end) && !requests.await(kUpdateInterval)) {
    if (!end && settings.record_for_ns &&
        (!settings.profiler_api || recording.has_profiler_started()))
      end =
          std::max(window_opens, Clock::now()) + std::chrono::nanoseconds(*settings.record_for_ns);
  }
  recording.request_end();
  while (recording.update()) {
    if (requests.await(kEndingInterval)) recording.give_up();
  }
}

// `on_begin` is called once launches are recorded.
OpenRun record(const CommandLine& line, pid_t root, const std::vector<pid_t>& targets,
               bool may_load_shim, const std::vector<int>& ending_signals,
               const std::function<void(const OpenRun&, const Recording&)>& on_begin) {
  // All that can be refused comes before the folder, where --overwrite removes a run.
  Connected connected = connect_to(targets, may_load_shim);
  if (connected.connections.empty()) throw std::runtime_error(refusal_text(connected.refusals));
  const EndRequests requests(ending_signals);
  OpenRun run = open_attached_run(line, command_of(root));
  GpuPoller poller;
  poller.start(run, root);
  const std::jthread heartbeat = start_heartbeat(run.slot.folder);
  Recording recording(line, run, std::move(connected));
  on_begin(run, recording);
  record_until_end(recording, line.settings, requests);
  poller.finish();
  return run;
}

pid_t named_process(const CommandLine& line) {
  if (line.operands.size() != 1)
    throw BadSetting(fmt::format("give one process id; usage: {}", line.command.usage));
  return parse_process(line.operands.front());
}

void announce(const CommandLine& line, const Recording& recording) {
  const std::vector<pid_t> pids = recording.pids();
  const auto& length_ns = line.settings.record_for_ns;
  complain(line.command.name,
           fmt::format("timing {} {} {}; gtime top shows it meanwhile",
                       pids.size() == 1 ? "process" : "processes", fmt::join(pids, ", "),
                       length_ns ? "for " + format_duration(static_cast<double>(*length_ns))
                                 : "until Ctrl-C"));
}

// Goes on in an orphan, in the same process group. So a program that waits for all its children
// does not wait for this one.
void leave_parent() {
  const pid_t orphan = fork();
  if (orphan < 0) throw std::system_error(errno, std::generic_category(), "cannot start recording");
  if (orphan > 0) _exit(0);
}

}  // namespace

int attach(const CommandLine& line) {
  const pid_t root = named_process(line);
  std::vector<pid_t> targets;
  try {
    targets = find_targets(root, line.settings);
  } catch (const inject::Refusal& refusal) {
    throw std::runtime_error(refusal_text({{root, refusal.what()}}));
  }
  const OpenRun run = record(line, root, targets, true, {SIGINT, SIGTERM, SIGHUP},
                             [&](const OpenRun&, const Recording& recording) {
                               if (!line.settings.quiet) announce(line, recording);
                             });
  close_run(run, {.ended_unix_ns = unix_now_ns()}, line.settings);
  return 0;
}

int record_block(const CommandLine& line) {
  const pid_t pid = named_process(line);
  // A scheduler sends the others to all of a job's processes, and the program may go on. The
  // block's end sends the first, also when --record-for has ended the recording.
  for (const int number : {SIGRTMIN, SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2})
    signal(number, SIG_IGN);
  inject::try_shim_calls();
  leave_parent();
  print_output("the answer", "load the shim\n");
  const OpenRun run =
      record(line, pid, {pid}, false, {SIGRTMIN}, [&](const OpenRun& opened, const Recording&) {
        Json view = Json::array();
        for (const Setting& setting : setting_table()) {
          const auto given = line.flags.find(setting.name);
          if (setting.scope != Setting::Scope::view || given == line.flags.end()) continue;
          for (const std::string_view value : split(given->second, "\n"))
            view.push_back(fmt::format("{}={}", setting.flag(), value));
        }
        print_output(
            "the folder",
            json_text({{"folder", opened.slot.folder.native()}, {"view", view}}, -1) + '\n');
      });
  add_to_manifest(run.slot.folder, run.info.id, RunEnd{.ended_unix_ns = unix_now_ns()});
  // In place of the exit status, which the program does not get.
  print_output("the answer", "done\n");
  return 0;
}

}  // namespace gtime::attach
