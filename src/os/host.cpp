#include "os/host.hpp"

#include <fmt/format.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <ctime>
#include <set>
#include <system_error>

#include "names/text.hpp"
#include "os/files.hpp"

namespace gtime {
namespace {

constexpr auto kGpuLibraries = std::to_array<std::string_view>(
    {"libcuda.",    "libcudart",        "libcublas",  "libcudnn.",    "libcufft",    "libcurand",
     "libcusolver", "libcusparse",      "libnccl",    "libnvrtc.",    "libcutensor", "libnvinfer.",
     "libamdhip64", "libhsa-runtime64", "libhipblas", "libhiprtc.",   "libMIOpen",   "librccl",
     "librocblas",  "librocfft",        "librocrand", "librocsolver", "librocsparse"});

int64_t now_ns(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

struct ProcessStat {
  bool main_thread_ended = false;
  int threads = 0;
  uint64_t start_ticks = 0;
};

std::optional<ProcessStat> read_stat(const std::string& process) {
  // See proc(5). The second field is the program's name, which may hold spaces and brackets.
  const std::string line = read_proc_file("/proc/" + process + "/stat");
  const size_t name_end = line.rfind(") ");
  if (name_end == std::string::npos) return std::nullopt;
  const auto from_third = split(std::string_view(line).substr(name_end + 2), " ");
  if (from_third.size() < 20) return std::nullopt;
  ProcessStat stat{.main_thread_ended = from_third[0] == "Z"};
  const auto parse = [&](size_t field, auto& number) {
    const std::string_view text = from_third[field - 3];
    std::from_chars(text.begin(), text.end(), number);
  };
  parse(20, stat.threads);
  parse(22, stat.start_ticks);
  return stat;
}

std::string pid_space() {
  std::error_code error;
  const std::string boot = read_proc_file("/proc/sys/kernel/random/boot_id");
  const std::string space = std::filesystem::read_symlink("/proc/self/ns/pid", error);
  return boot.empty() || error ? "" : fmt::format("{} {}", boot.substr(0, boot.find('\n')), space);
}

}  // namespace

int64_t unix_now_ns() { return now_ns(CLOCK_REALTIME); }

int64_t monotonic_now_ns() { return now_ns(CLOCK_MONOTONIC); }

std::string random_id() {
  uint64_t random = 0;
  if (getrandom(&random, sizeof random, GRND_NONBLOCK) < 0) random = unix_now_ns();
  return fmt::format("{:012x}", random & 0xFFFF'FFFF'FFFF);
}

std::string host_name() {
  utsname system{};
  uname(&system);
  return system.nodename;
}

int32_t this_thread_id() { return static_cast<int32_t>(syscall(SYS_gettid)); }

ProcessIdentity this_process() {
  return {host_name(), pid_space(), getpid(),
          read_stat("self").value_or(ProcessStat{}).start_ticks};
}

ProcessIdentity other_process(int32_t pid) {
  return {host_name(), pid_space(), pid,
          read_stat(std::to_string(pid)).value_or(ProcessStat{}).start_ticks};
}

std::string raw_command_line() { return read_proc_file("/proc/self/cmdline"); }

std::vector<Library> loaded_gpu_libraries() {
  // Not dl_iterate_phdr: a fork while another thread is in it leaves the child's loader locked.
  std::set<std::filesystem::path> paths;
  const std::string maps = read_proc_file("/proc/self/maps");
  for (const std::string_view line : split_exactly(maps, "\n")) {
    const std::string_view file = file_name_of(line);
    if (std::ranges::any_of(kGpuLibraries, [&](auto name) { return file.starts_with(name); })) {
      paths.emplace(line.substr(line.find('/')));
    }
  }
  std::vector<Library> libraries;
  libraries.reserve(paths.size());
  for (const auto& path : paths) libraries.push_back({path.filename(), size_if_present(path)});
  return libraries;
}

std::optional<int> threads_outliving_main() {
  const std::optional<ProcessStat> stat = read_stat("self");
  return stat && stat->main_thread_ended ? std::optional(stat->threads - 1) : std::nullopt;
}

bool is_being_traced() {
  const std::string status = read_proc_file("/proc/self/status");
  return status.find("\nTracerPid:") != std::string::npos &&
         status.find("\nTracerPid:\t0\n") == std::string::npos;
}

bool has_recent_heartbeat(int64_t at_unix_ns, int64_t every_ns) {
  // Several heartbeats, and room for the hosts' clocks to differ.
  constexpr int64_t kSilenceNs = 15'000'000'000;
  constexpr int64_t kLongestIntervalNs = 3'600'000'000'000;
  return at_unix_ns >
         unix_now_ns() - kSilenceNs - 2 * std::clamp<int64_t>(every_ns, 0, kLongestIntervalNs);
}

std::optional<bool> is_alive(const ProcessIdentity& process) {
  static const std::string here = pid_space();
  if (here.empty() || process.pid_space != here) return std::nullopt;
  const std::optional<ProcessStat> stat = read_stat(std::to_string(process.pid));
  // /proc may be mounted so as to hide the processes of other users.
  if (!stat && getpgid(process.pid) >= 0) return std::nullopt;
  return stat && stat->start_ticks == process.start_ticks &&
         !(stat->main_thread_ended && stat->threads <= 1);
}

}  // namespace gtime
