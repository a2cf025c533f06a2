#pragma once

// The files of a run folder, and who may write there.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "record/schema.hpp"

namespace gtime {

inline constexpr std::string_view kManifestFile = "gtime.run";
inline constexpr std::string_view kTotalsSuffix = ".gtime-totals";
inline constexpr std::string_view kTimelineSuffix = ".gtime-timeline";

// Said of a run that has no process in it.
inline constexpr std::string_view kNoLaunchCauses =
    "Likely causes: the program launched no kernel; it is static or setuid, so a preload cannot "
    "reach it; it replaced LD_PRELOAD or cleared the environment for the process that launches; or "
    "it opened its GPU library with RTLD_DEEPBIND or dlmopen.";

// What the names of a process's files start with: HOST-PID-RANDOM.
std::string process_file_stem(const ProcessIdentity& process);

// The folder's files that end in `suffix`, sorted by name.
std::vector<std::filesystem::path> list_files(const std::filesystem::path& folder,
                                              std::string_view suffix);

struct Manifest {
  std::optional<RunFacts> facts;
  std::optional<RunEnd> end;
  std::vector<Absence> absences;
  bool damaged = false;
};
// Throws std::system_error and NewerFormat.
Manifest read_manifest(const std::filesystem::path& folder);

enum class Claim { created, joined, holds_another_run, holds_running_run };
inline bool is_refusal(Claim claim) { return claim != Claim::created && claim != Claim::joined; }

// Makes `folder` hold the run `facts.id`. Any number of processes may race to do so, without
// locks. Overwriting removes gtime's own files only, and never a run that is going on. Throws
// std::system_error.
Claim claim_run_folder(const std::filesystem::path& folder, const RunFacts& facts, bool overwrite);

// The folder that every process of a run picks when `folder` holds another.
std::filesystem::path folder_beside(const std::filesystem::path& folder, const std::string& run_id);

// Both return false, and write nothing, if the folder no longer holds that run.
bool add_to_manifest(const std::filesystem::path& folder, const std::string& run_id,
                     const RunEnd& end);
bool add_to_manifest(const std::filesystem::path& folder, const std::string& run_id,
                     const Absence& absence);

// The shell command that shows the run.
std::string report_command(const std::filesystem::path& folder);

// The run in `parent` that started last.
std::optional<std::filesystem::path> newest_run(const std::filesystem::path& parent);

}  // namespace gtime
