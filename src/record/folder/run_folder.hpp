#pragma once

// The files of a run's folder, and its manifest, which says what the run is and how it ended.

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "os/files.hpp"
#include "record/codec/codec.hpp"

namespace gtime {

inline constexpr std::string_view kManifestFile = "gtime.run";
inline constexpr std::string_view kTotalsSuffix = ".gtime-totals";
inline constexpr std::string_view kTimelineSuffix = ".gtime-timeline";
inline constexpr std::string_view kCallsSuffix = ".gtime-calls";
inline constexpr std::string_view kSlotSuffix = ".gtime-seat";
inline constexpr std::string_view kRankEndSuffix = ".gtime-left";
inline constexpr std::string_view kMarkSuffix = ".gtime-mark";
inline constexpr std::string_view kFailureSuffix = ".gtime-failure";
inline constexpr std::string_view kQuotaFile = "gtime.quota";
inline constexpr std::string_view kHeartbeatFile = "gtime.pulse";
inline constexpr std::chrono::seconds kLauncherHeartbeatInterval{4};

// For the warning about a run that has no process in it.
inline constexpr std::string_view kNoLaunchCauses =
    "Likely causes: the program launched no kernel; it is static, setuid or linked with musl, so a "
    "preload cannot "
    "reach it; it replaced LD_PRELOAD or cleared the environment for the process that launches; or "
    "it reached its GPU library through dlmopen.";

// What the names of a process's files start with: HOST-PID-RANDOM.
std::string process_file_stem(const ProcessIdentity& process);
std::filesystem::path totals_path(const std::filesystem::path& folder, const std::string& stem);
std::string host_in_name(const std::filesystem::path& totals_file);
int32_t pid_in_name(const std::string& stem);
// Eight hexadecimal digits, for the names of files.
std::string hash_of_run_id(const std::string& run_id);

// The folder's files that end in `suffix`, sorted by name.
std::vector<std::filesystem::path> list_files(const std::filesystem::path& folder,
                                              std::string_view suffix);

struct Manifest {
  std::optional<RunInfo> info;
  std::optional<RunEnd> end;
  std::vector<MissingProcess> missing_processes;
  std::optional<PauseChange> last_pause_change;
  bool damaged = false;
};
// Throws std::system_error and NewerFormat.
Manifest read_manifest(const std::filesystem::path& folder);
// Gives its creator a moment to write it. Without `info` if it is gone or cannot be understood.
Manifest await_manifest(const std::filesystem::path& folder);

// The record of a file that holds one; no value if the file is gone, unfinished or damaged.
template <class Record>
std::optional<Record> read_record(const std::filesystem::path& file) {
  std::optional<Record> record;
  try {
    read_frames(read_file(file), [&](FrameKind /*kind*/, std::string_view payload) {
      record = decode<Record>(payload);
    });
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
  return record;
}

// For a RunEnd, a MissingProcess or a PauseChange. Returns false, and writes nothing, if the folder
// no longer holds that run.
bool add_to_manifest(const std::filesystem::path& folder, const std::string& run_id,
                     const SmallRecord& record);

// The shell command that shows the run.
std::string report_command(const std::vector<std::filesystem::path>& folders);

// The run in `parent` that started last.
std::optional<std::filesystem::path> newest_run(const std::filesystem::path& parent);

}  // namespace gtime
