#include "nvml/launching_processes.hpp"

#include <algorithm>

#include "os/host.hpp"
#include "record/folder/reader.hpp"
#include "record/folder/run_folder.hpp"

namespace gtime::nvml {

LaunchingProcesses::LaunchingProcesses(std::filesystem::path folder, std::string run_id)
    : folder_(std::move(folder)),
      run_id_(std::move(run_id)),
      host_(host_in_name(totals_path(folder_, process_file_stem(this_process())))) {}

void LaunchingProcesses::update() {
  constexpr auto kLongestWait = std::chrono::minutes(1);
  for (const std::filesystem::path& file : list_files(folder_, kTotalsSuffix)) {
    if (host_in_name(file) != host_) continue;
    Entry& entry = entries_[file.filename()];
    const Clock::time_point now = Clock::now();
    if (now < entry.next_read) continue;
    entry.next_read = now + std::min<Clock::duration>((now - entry.found) / 2, kLongestWait);
    try {
      read(file, entry);
    } catch (const std::runtime_error&) {
      // It is tried again, and a report says what is wrong with it.
    }
  }
}

void LaunchingProcesses::read(const std::filesystem::path& file, Entry& entry) {
  const ProcessRecord record = read_process(file, {.activity = false, .raw = false});
  if (!record.info || record.info->run_id != run_id_) return;
  entry.identity = record.info->identity;
  for (const auto& [id, device] : record.devices) {
    if (device.vendor == kCudaVendor) entry.gpus.insert(device.uuid);
  }
  gpus_.insert(entry.gpus.begin(), entry.gpus.end());
  if (!is_alive(entry.identity).value_or(!record.status.finished))
    entry = {.next_read = Clock::time_point::max()};
}

std::set<int32_t> LaunchingProcesses::pids_on(const std::string& uuid) const {
  std::set<int32_t> pids;
  for (const auto& [name, entry] : entries_) {
    if (entry.gpus.contains(uuid) && is_alive(entry.identity).value_or(false))
      pids.insert(entry.identity.pid);
  }
  return pids;
}

}  // namespace gtime::nvml
