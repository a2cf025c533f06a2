#include "attach/targets.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>

#include "config/job.hpp"
#include "inject/injector.hpp"
#include "names/text.hpp"
#include "os/files.hpp"
#include "record/folder/hsa_mark.hpp"

namespace gtime::attach {
namespace {

using inject::live_folder;
using inject::proc_folder;
using inject::Refusal;
using inject::status_field;

constexpr std::string_view kEndOfWord("\0", 1);

// Ever better evidence. Only the processes with the best are taken.
enum class GpuUse { none, has_driver, has_device, has_driver_thread };

bool has_driver_thread(pid_t pid) {
  return std::ranges::any_of(inject::numbers_in(proc_folder(pid) / "task"), [&](pid_t thread) {
    return thread != pid && read_proc_file(proc_folder(pid, thread) / "comm").starts_with("cuda");
  });
}

// A launcher that imports PyTorch loads the driver too. A data loader's forked workers even have
// the device mapped, but cannot use it.
GpuUse gpu_use(pid_t pid, const std::vector<Mapping>& map) {
  constexpr std::array kDevices = {"/dev/nvidia", "/dev/nvgpu", "/dev/nvmap", "/dev/dxg",
                                   "/dev/kfd"};
  bool has_driver = false;
  bool has_device = false;
  for (const Mapping& mapping : map) {
    const std::string_view file = file_name_of(mapping.path);
    has_driver = has_driver || file.starts_with("libcuda.so") || file.starts_with("libamdhip64");
    has_device = has_device || std::ranges::any_of(kDevices, [&](const char* device) {
                   return mapping.path.starts_with(device);
                 });
  }
  if (!has_driver || !has_device) return has_driver ? GpuUse::has_driver : GpuUse::none;
  return has_driver_thread(pid) ? GpuUse::has_driver_thread : GpuUse::has_device;
}

bool is_hsa_runtime(const Mapping& mapping) {
  return file_name_of(mapping.path).starts_with("libhsa-runtime64");
}

std::vector<pid_t> with_descendants(pid_t root) {
  std::multimap<pid_t, pid_t> children;
  for (const pid_t pid : inject::numbers_in("/proc"))
    children.emplace(std::atoi(status_field(proc_folder(pid), "PPid").c_str()), pid);
  std::vector<pid_t> family = {root};
  for (size_t next = 0; next < family.size(); ++next) {
    while (auto child = children.extract(family[next])) family.push_back(child.mapped());
  }
  return family;
}

int32_t rank_of(pid_t pid) {
  const std::string variables = read_proc_file(live_folder(pid) / "environ");
  return job_of(environment_of(variables).data(), "").rank;
}

}  // namespace

pid_t parse_process(const std::string& text) {
  const std::string_view digits = trimmed(text);
  constexpr size_t kMaxDigits = 9;
  if (digits.empty() || digits.size() > kMaxDigits ||
      digits.find_first_not_of("0123456789") != std::string_view::npos) {
    throw BadSetting(
        fmt::format("'{}' is not a process id; nvidia-smi, amd-smi and pgrep give them, and "
                    "gtime-run starts a program",
                    text));
  }
  const pid_t id = std::stoi(std::string(digits));
  const std::string process = status_field(proc_folder(id), "Tgid");
  if (process.empty()) {
    throw BadSetting(fmt::format(
        "there is no process {}; within a container, ids differ from those on its host", id));
  }
  return std::stoi(process);
}

std::vector<std::string> command_of(pid_t pid) {
  const std::string line = read_proc_file(live_folder(pid) / "cmdline");
  const std::vector<std::string_view> words = split(line, kEndOfWord);
  if (words.empty()) return {status_field(proc_folder(pid), "Name")};
  return {words.begin(), words.end()};
}

std::vector<pid_t> find_targets(pid_t root, const Settings& settings) {
  std::map<GpuUse, std::vector<pid_t>> by_use;
  std::vector<Mapping> map_of_root;
  std::optional<pid_t> hidden;
  bool has_hsa = false;
  for (const pid_t pid : with_descendants(root)) {
    // gtime-run's poller has the driver through NVML.
    if (pid == getpid() || status_field(proc_folder(pid), "Name").starts_with("nvml-")) continue;
    try {
      std::vector<Mapping> map = read_memory_map(live_folder(pid));
      by_use[gpu_use(pid, map)].push_back(pid);
      has_hsa = has_hsa || std::ranges::any_of(map, is_hsa_runtime);
      if (pid == root) map_of_root = std::move(map);
    } catch (const std::system_error& error) {
      if (error.code().value() == EACCES && !hidden) hidden = pid;
    }
  }
  by_use.erase(GpuUse::none);
  if (by_use.empty()) {
    if (hidden) throw inject::refusal_for(*hidden, EACCES);
    if (status_field(live_folder(root), "State").starts_with('Z'))
      throw inject::refusal_for(root, ESRCH);
    if (!map_of_root.empty()) inject::check_kind(root, map_of_root);
    if (has_hsa) throw Refusal(fmt::format("cannot be timed. {}", kHsaAloneCause));
    throw Refusal(
        "uses no GPU: neither it nor a descendant has loaded the CUDA driver or the HIP runtime. "
        "nvidia-smi or amd-smi lists the processes that do");
  }
  std::vector<pid_t> targets = by_use.rbegin()->second;
  std::erase_if(targets, [&](pid_t pid) { return !settings.records_rank(rank_of(pid)); });
  if (targets.empty()) throw Refusal("has none of the ranks of --ranks");
  return targets;
}

}  // namespace gtime::attach
