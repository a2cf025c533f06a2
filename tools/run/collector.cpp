#include "run/collector.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/shim.hpp"
#include "record/journal/handover.hpp"
#include "recorder/process_name.hpp"
#include "run/journal_set.hpp"

namespace gtime {
namespace {

using namespace std::chrono_literals;

constexpr auto kLongestSleep = 100ms;
// A file system may hold the collector up.
constexpr std::chrono::milliseconds kFinishWait = 30s;

// gtime-run shuts its end of `control` when the program has ended, or dies. The answer is a byte if
// the collector has to go on, and otherwise its end.
void collect(JournalSet& journals, const Descriptor& control) {
  while (!journals.wait(kLongestSleep, control.get())) journals.recover_ended();
  journals.recover_ended(true);
  if (!journals.empty()) send(control.get(), "", 1, MSG_NOSIGNAL);
  // A program that dies of gtime-run's death does so now.
  for (auto sleep = 1ms; !journals.empty(); sleep = std::min(2 * sleep, kLongestSleep)) {
    journals.wait(sleep);
    journals.recover_ended(true);
  }
}

void detach_from_caller(pid_t caller, std::initializer_list<int> kept) {
  setsid();
  close_descriptors_except(kept);
  rename_process(fmt::format("collect-{}", caller));
  // It takes one for each living process.
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_cur = descriptors.rlim_max;
  setrlimit(RLIMIT_NOFILE, &descriptors);
}

}  // namespace

Collector::Collector(const OpenRun& run) : run_(run) {
  const CollectorAddress address = CollectorAddress::random();
  greeting_ = greeting_of(address, run.info.id, run.slot.folder);
  listener_ = listen_for_journals(address);
  set_variable(kCollectorVariable, address.text());
}

void Collector::start() {
  Descriptor listener = std::move(listener_);
  std::array<int, 2> ends{};
  if (!listener || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
  control_ = Descriptor(ends[0]);
  const Descriptor control(ends[1]);
  const pid_t caller = getpid();
  // As an orphan it would be safer from a killer, but stay a zombie in many containers.
  pid_ = fork();
  if (pid_ != 0) return;
  detach_from_caller(caller, {listener.get(), control.get()});
  JournalSet journals(std::move(listener), greeting_, run_.slot.folder, run_.info.id);
  collect(journals, control);
  _exit(0);
}

void Collector::finish() {
  if (pid_ < 0) return;
  shutdown(control_.get(), SHUT_WR);
  pollfd answer{.fd = control_.get(), .events = POLLIN};
  char goes_on = 0;
  const bool has_ended =
      poll(&answer, 1, kFinishWait.count()) > 0 && read(control_.get(), &goes_on, 1) == 0;
  if (has_ended) waitpid(pid_, nullptr, 0);
}

}  // namespace gtime
