#include "nvml/poller.hpp"

#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <utility>

#include "nvml/launching_processes.hpp"
#include "nvml/other_processes.hpp"
#include "os/descriptors.hpp"
#include "os/host.hpp"
#include "record/folder/gpu_metrics_file.hpp"
#include "record/folder/run_folder.hpp"

namespace gtime::nvml {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;
using SteadyClock = std::chrono::steady_clock;

// An interval that grows with the time since the start, so that a short run has samples too.
struct Pace {
  milliseconds shortest;
  milliseconds longest;
  int intervals_in_age;

  milliseconds interval(SteadyClock::time_point start) const {
    const auto age = std::chrono::duration_cast<milliseconds>(SteadyClock::now() - start);
    return std::clamp(age / intervals_in_age, shortest, longest);
  }
};
constexpr Pace kWaitPace{50ms, 1s, 50};
constexpr Pace kPollPace{200ms, 1s, 50};
// For the energy and the processes, which take milliseconds.
constexpr Pace kSlowPace{300ms, 5s, 4};

// An abstract socket's name serves as a lock that needs nothing of the file system, and that ends
// with its process. Nobody listens on it.
Descriptor try_lock(const std::string& name) {
  sockaddr_un address{.sun_family = AF_UNIX};
  name.copy(address.sun_path + 1, sizeof address.sun_path - 1);
  Descriptor lock(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (bind(lock.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0)
    return Descriptor();
  return lock;
}

// Each container sees its own GPUs, processes and sockets.
std::string this_container() {
  std::error_code error;
  return this_process().pid_space +
         std::filesystem::read_symlink("/proc/self/ns/net", error).native();
}

// The folder may be full or gone for a while, which the program's processes report.
template <class Action>
void ignoring_file_errors(const Action& action) {
  try {
    action();
  } catch (const std::system_error&) {
    return;
  }
}

class Sampler {
 public:
  Sampler(const Api& api, LaunchingProcesses& launching, RunMembers members,
          const std::filesystem::path& file)
      : api_(api), launching_(launching), members_(std::move(members)), writer_(file) {}

  void poll(bool with_slow_values) {
    if (with_slow_values) find_new_gpus();
    write([&](const std::string& uuid, PolledGpu& gpu) {
      GpuSample sample = gpu.card.read();
      if (with_slow_values) {
        sample.energy_j = gpu.card.take_energy_j();
        ignoring_file_errors([&] {
          gpu.others = find_other_processes(gpu.card, launching_.pids_on(uuid), members_);
        });
      }
      gpu.others.add_to(sample, gpu.card);
      return sample;
    });
  }

  // The other values would now be those of an idle card.
  void read_last_energy() {
    write([](const std::string& /*uuid*/, PolledGpu& gpu) {
      return GpuSample{.polls = 0, .energy_j = gpu.card.take_energy_j()};
    });
  }

 private:
  struct PolledGpu {
    Card card;
    int64_t sampled_until_ns = unix_now_ns();
    OtherProcesses others;  // as last seen
  };

  void find_new_gpus() {
    ignoring_file_errors([&] { launching_.update(); });
    for (const std::string& uuid : launching_.gpus()) {
      if (!looked_up_.insert(uuid).second) continue;
      if (const auto card = Card::find(api_, uuid)) gpus_.emplace(uuid, PolledGpu{*card});
    }
  }

  template <class Read>
  void write(const Read& read) {
    std::vector<GpuHistory> additions;
    for (auto& [uuid, gpu] : gpus_) {
      GpuSample sample = read(uuid, gpu);
      sample.from_unix_ns = gpu.sampled_until_ns;
      // The clock may be set back.
      sample.to_unix_ns = gpu.sampled_until_ns = std::max(unix_now_ns(), sample.from_unix_ns + 1);
      additions.push_back(
          {host_, uuid, gpu.card.max_sm_clock_mhz(), gpu.card.default_power_limit_w(), {sample}});
    }
    if (!additions.empty()) ignoring_file_errors([&] { writer_.write(additions); });
  }

  const Api& api_;
  LaunchingProcesses& launching_;
  RunMembers members_;
  GpuMetricsWriter writer_;
  std::string host_ = host_name();
  std::set<std::string> looked_up_;
  std::map<std::string, PolledGpu> gpus_;
};

void poll_until_end(Sampler& sampler, const Sleep& sleep) {
  const auto start = SteadyClock::now();
  auto next_slow = start;
  do {
    const bool is_slow_due = SteadyClock::now() >= next_slow;
    if (is_slow_due) next_slow = SteadyClock::now() + kSlowPace.interval(start);
    sampler.poll(is_slow_due);
  } while (sleep(kPollPace.interval(start)));
  sampler.read_last_energy();
}

}  // namespace

void poll_gpus(const std::filesystem::path& folder, const std::string& run_id, int32_t runner,
               const Sleep& sleep) {
  const auto start = SteadyClock::now();
  const std::filesystem::path file =
      gpu_metrics_path(folder, host_name(), run_id, this_container());
  const std::string lock_name =
      fmt::format("gtime-nvml-{}-{}", hash_of_run_id(run_id), hash_of_run_id(file));
  Descriptor lock;
  LaunchingProcesses launching(folder, run_id);
  while (launching.gpus().empty()) {
    if (!sleep(kWaitPace.interval(start))) return;
    if (!lock) lock = try_lock(lock_name);
    if (lock) ignoring_file_errors([&] { launching.update(); });
  }
  Api api;
  if (!load(api)) return;
  Sampler sampler(api, launching, RunMembers(folder, run_id, runner), file);
  poll_until_end(sampler, sleep);
}

}  // namespace gtime::nvml
