#include "recorder/gpu_poller.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "nvml/poller.hpp"
#include "recorder/process_name.hpp"

namespace gtime {
namespace {

constexpr int kLastSampleWaitMs = 250;
constexpr int kExitWaitMs = 100;

// gtime-run shuts its end of `control` when the program has ended.
[[noreturn]] void become_poller(const OpenRun& run, pid_t runner, pid_t ancestor, int control) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  setsid();
  close_descriptors_except({control});
  // What NVML prints must not land in a file that it opens.
  for (int null = 0; null >= 0 && null < STDERR_FILENO;) null = open("/dev/null", O_RDWR);
  rename_process(fmt::format("nvml-{}", runner));
  try {
    nvml::poll_gpus(run.slot.folder, run.info.id, ancestor, [&](std::chrono::milliseconds time) {
      pollfd end{.fd = control, .events = POLLIN};
      return poll(&end, 1, static_cast<int>(time.count())) <= 0;
    });
  } catch (const std::exception&) {
    _exit(1);
  }
  _exit(0);
}

}  // namespace

void GpuPoller::start(const OpenRun& run, pid_t ancestor) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
  control_ = Descriptor(ends[0]);
  const Descriptor control(ends[1]);
  const pid_t runner = getpid();
  pid_ = fork();
  if (pid_ == 0) become_poller(run, runner, ancestor, control.get());
}

void GpuPoller::finish() {
  if (pid_ < 0) return;
  shutdown(control_.get(), SHUT_WR);
  pollfd hang_up{.fd = control_.get()};
  if (poll(&hang_up, 1, kLastSampleWaitMs) == 0) kill(pid_, SIGKILL);
  // The driver can hold up even its exit.
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(kExitWaitMs);
  while (waitpid(pid_, nullptr, WNOHANG) == 0 && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::microseconds(200));
}

}  // namespace gtime
