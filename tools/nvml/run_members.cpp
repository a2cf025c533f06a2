#include "nvml/run_members.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>

#include "names/text.hpp"
#include "os/host.hpp"
#include "record/folder/run_folder.hpp"

namespace gtime::nvml {
namespace {

std::optional<std::string> read_of_process(int32_t pid, std::string_view file) {
  try {
    return read_file(fmt::format("/proc/{}/{}", pid, file));
  } catch (const std::system_error&) {
    return std::nullopt;
  }
}

// 0 if the text starts with none.
int32_t leading_pid(std::string_view text) {
  int32_t pid = 0;
  std::from_chars(text.begin(), text.end(), pid);
  return pid;
}

int32_t parent_of(int32_t pid) {
  constexpr std::string_view kLabel = "\nPPid:\t";
  const std::string status = read_of_process(pid, "status").value_or("");
  const size_t at = status.find(kLabel);
  return at != std::string::npos ? leading_pid(status.substr(at + kLabel.size())) : 0;
}

bool may_hold_context(int32_t pid) {
  const std::string maps = read_of_process(pid, "maps").value_or("");
  return maps.empty() || maps.find("/libcuda.so") != std::string::npos;
}

}  // namespace

RunMembers::RunMembers(std::filesystem::path folder, const std::string& run_id, int32_t runner)
    : folder_(std::move(folder)), variable_("GTIME_RUN_ID=" + run_id), runner_(runner) {}

void RunMembers::read_new_slots() {
  for (const std::filesystem::path& file : list_files(folder_, kSlotSuffix)) {
    if (slot_holders_.contains(file)) continue;
    if (const auto slot = read_record<RankSlot>(file)) slot_holders_[file] = slot->holder;
  }
}

bool RunMembers::is_runner(int32_t pid) const {
  return pid == runner_ || std::ranges::any_of(slot_holders_, [&](const auto& slot) {
           return slot.second.pid == pid && is_alive(slot.second).value_or(false);
         });
}

bool RunMembers::is_or_descends_from_member(int32_t pid) const {
  // Ids that are reused meanwhile could make a loop.
  constexpr int kMostAncestors = 256;
  for (int step = 0; pid > 0 && step < kMostAncestors; ++step, pid = parent_of(pid)) {
    if (is_runner(pid)) return true;
    const std::string environment = read_of_process(pid, "environ").value_or("");
    if (std::ranges::count(split_exactly(environment, {"\0", 1}), variable_) > 0) return true;
  }
  return false;
}

bool RunMembers::contains(int32_t pid) {
  if (is_or_descends_from_member(pid)) return true;
  read_new_slots();
  return is_or_descends_from_member(pid);
}

size_t RunMembers::count_possible_contexts(const std::set<int32_t>& known) {
  read_new_slots();
  size_t count = 0;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const int32_t pid = leading_pid(entry.path().filename().native());
    if (pid == 0 || known.contains(pid)) continue;
    // gtime-run's helpers hide their memory, and so would count.
    const std::string name = read_of_process(pid, "comm").value_or("");
    const bool is_helper =
        name.starts_with("collect-") || name.starts_with("nvml-") || name == "signal-watch\n";
    if (!is_helper && is_or_descends_from_member(pid) && may_hold_context(pid)) ++count;
  }
  return count;
}

bool is_exiting(int32_t pid) {
  // The first number is the size of its memory, which anyone may read.
  const std::optional<std::string> sizes = read_of_process(pid, "statm");
  return sizes ? sizes->starts_with("0 ") : getpgid(pid) < 0;
}

bool is_in_initial_pid_namespace() {
  // Linux gives that namespace a fixed number.
  std::error_code error;
  return std::filesystem::read_symlink("/proc/self/ns/pid", error) == "pid:[4026531836]";
}

}  // namespace gtime::nvml
