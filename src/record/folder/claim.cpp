#include "record/folder/claim.hpp"

#include <fmt/format.h>

#include <thread>
#include <utility>

#include "os/files.hpp"
#include "os/host.hpp"
#include "record/codec/codec.hpp"
#include "record/folder/gpu_metrics_file.hpp"
#include "record/folder/rank_slots.hpp"

namespace gtime {
namespace {

namespace fs = std::filesystem;

// It is there while one process removes a run.
constexpr std::string_view kRemovalFile = "gtime.removing";

void remove_run(const fs::path& folder) {
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    fs::path name = entry.path().filename();
    if (name.extension() == kUnfinishedSuffix) name.replace_extension();
    const std::array suffixes = {kTotalsSuffix,  kTimelineSuffix,  kCallsSuffix,
                                 kSlotSuffix,    kRankEndSuffix,   kMarkSuffix,
                                 kFailureSuffix, kGpuMetricsSuffix};
    if (name == kHeartbeatFile || name == kQuotaFile ||
        std::ranges::count(suffixes, name.extension().native()) > 0)
      files.push_back(entry.path());
  }
  for (const fs::path& file : files) fs::remove(file);
  fs::remove(folder / kManifestFile);
}

// A remover that was killed leaves its file behind.
void await_removal(const fs::path& folder) {
  constexpr auto kStep = std::chrono::milliseconds(10);
  constexpr int kMaxStepsWithoutChange = 500;
  fs::file_time_type changed;
  for (int steps = 0; fs::exists(folder / kRemovalFile); ++steps) {
    if (const auto now = fs::last_write_time(folder); std::exchange(changed, now) != now) steps = 0;
    if (steps == kMaxStepsWithoutChange) fs::remove(folder / kRemovalFile);
    std::this_thread::sleep_for(kStep);
  }
}

bool is_same_run(const Manifest& one, const Manifest& other) {
  const RunInfo first = one.info.value_or(RunInfo());
  const RunInfo second = other.info.value_or(RunInfo());
  return first.id == second.id && first.started_unix_ns == second.started_unix_ns;
}

// A heartbeat outlives a container that was killed, and its restart must not be refused for that.
bool is_root_alive(const fs::path& folder, const RunInfo& info, bool may_wait) {
  if (const std::optional<bool> known = is_alive(info.root)) return *known;
  const auto beat_ns = [&] {
    return read_record<Heartbeat>(folder / kHeartbeatFile).value_or(Heartbeat()).at_unix_ns;
  };
  const int64_t first_ns = beat_ns();
  if (!may_wait || !has_recent_heartbeat(first_ns)) return false;
  const auto deadline =
      std::chrono::steady_clock::now() + kLauncherHeartbeatInterval + std::chrono::seconds(1);
  while (beat_ns() == first_ns && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  return beat_ns() > first_ns;
}

// All the ranks of a job find the old run at once. A slow one must not remove the new, and only one
// should read every slot. False if the run is going on.
bool remove_once(const fs::path& folder, const Manifest& held) {
  if (!create_file(folder / kRemovalFile, "")) return true;
  bool is_going_on = false;
  try {
    if (fs::exists(folder / kManifestFile) && is_same_run(await_manifest(folder), held)) {
      is_going_on = !held.end && has_live_rank(folder);
      if (!is_going_on) remove_run(folder);
    }
  } catch (const std::system_error&) {
    fs::remove(folder / kRemovalFile);
    throw;
  }
  fs::remove(folder / kRemovalFile);
  return !is_going_on;
}

}  // namespace

Claim claim_run_folder(const fs::path& folder, const RunInfo& info, bool overwrite,
                       const MayJoin& may_join) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) throw std::system_error(error, fmt::format("cannot create {}", folder.native()));
  for (;;) {
    await_removal(folder);
    if (create_file(folder / kManifestFile, file_of(info))) return Claim::created;
    const Manifest held = await_manifest(folder);
    if (held.info && held.info->id == info.id && (!may_join || may_join(held)))
      return Claim::joined;
    if (held.info && !held.end && is_root_alive(folder, *held.info, overwrite)) {
      if (is_same_run(await_manifest(folder), held)) return Claim::holds_running_run;
      continue;
    }
    if (!overwrite || fs::is_symlink(folder / kManifestFile)) return Claim::holds_another_run;
    if (!remove_once(folder, held)) return Claim::holds_running_run;
  }
}

fs::path fallback_folder(const fs::path& folder, const std::string& run_id) {
  return tagged(folder, hash_of_run_id(run_id));
}

bool try_create_mark(const fs::path& folder, std::string_view name) {
  return create_file(folder / fmt::format("{}{}", name, kMarkSuffix), "");
}

}  // namespace gtime
