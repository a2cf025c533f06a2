#include "record/run_folder.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <thread>

#include "record/codec.hpp"
#include "record/files.hpp"
#include "record/host.hpp"

namespace gtime {
namespace {

namespace fs = std::filesystem;

// Without facts if it cannot be understood.
Manifest await_manifest(const fs::path& folder) {
  // Its creator may not have written it yet.
  constexpr int kTries = 50;
  try {
    for (int i = 0; i < kTries; ++i) {
      Manifest manifest = read_manifest(folder);
      if (manifest.facts || manifest.damaged) return manifest;
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
  } catch (const NewerFormat&) {
    return {};
  }
  return {};
}

template <class Record>
bool append_to_manifest(const fs::path& folder, const std::string& run_id, const Record& record) {
  if (await_manifest(folder).facts.value_or(RunFacts()).id != run_id) return false;
  std::string bytes;
  append_record(bytes, record);
  return append_to_file(folder / kManifestFile, bytes);
}

void remove_run(const fs::path& folder) {
  const std::string unfinished = fmt::format("{}{}", kTotalsSuffix, kUnfinishedSuffix);
  for (const std::string_view suffix : {kTotalsSuffix, kTimelineSuffix, {unfinished}}) {
    for (const fs::path& file : list_files(folder, suffix)) fs::remove(file);
  }
  fs::remove(folder / kManifestFile);
}

}  // namespace

std::string process_file_stem(const ProcessIdentity& process) {
  std::string host = process.host;
  std::ranges::replace(host, '/', '_');
  return fmt::format("{}-{}-{}", host, process.pid, random_id());
}

std::vector<fs::path> list_files(const fs::path& folder, std::string_view suffix) {
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.path().native().ends_with(suffix)) files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

Manifest read_manifest(const fs::path& folder) {
  Manifest manifest;
  const auto visit = [&](FrameKind kind, std::string_view payload) {
    if (kind == FrameKind::run) manifest.facts = decode<RunFacts>(payload);
    if (kind == FrameKind::run_end) manifest.end = decode<RunEnd>(payload);
    if (kind == FrameKind::absence) manifest.absences.push_back(decode<Absence>(payload));
  };
  manifest.damaged = read_frames(read_file(folder / kManifestFile), visit).damaged;
  return manifest;
}

Claim claim_run_folder(const fs::path& folder, const RunFacts& facts, bool overwrite) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) throw std::system_error(error, fmt::format("cannot create {}", folder.native()));
  std::string manifest = file_header();
  append_record(manifest, facts);
  if (create_file(folder / kManifestFile, manifest)) return Claim::created;
  const Manifest held = await_manifest(folder);
  if (held.facts && held.facts->id == facts.id) return Claim::joined;
  if (held.facts && !held.end && is_alive(held.facts->root).value_or(false))
    return Claim::holds_running_run;
  if (!overwrite) return Claim::holds_another_run;
  remove_run(folder);
  return claim_run_folder(folder, facts, false);
}

fs::path folder_beside(const fs::path& folder, const std::string& run_id) {
  const uint32_t tag = XXH32(run_id.data(), run_id.size(), 0);
  return folder.parent_path() /
         fmt::format("{}-{:08x}{}", folder.stem().native(), tag, folder.extension().native());
}

bool add_to_manifest(const fs::path& folder, const std::string& run_id, const RunEnd& end) {
  return append_to_manifest(folder, run_id, end);
}

bool add_to_manifest(const fs::path& folder, const std::string& run_id, const Absence& absence) {
  return append_to_manifest(folder, run_id, absence);
}

std::string report_command(const fs::path& folder) {
  const std::string path = folder.native().starts_with('-') ? "./" / folder : folder;
  const auto is_plain = [](char c) {
    return (c >= '+' && c <= ':') || (c >= '@' && c <= 'Z') || (c >= 'a' && c <= 'z') || c == '_';
  };
  if (std::ranges::all_of(path, is_plain)) return "gtime report " + path;
  std::string quoted;
  for (const char c : path) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return fmt::format("gtime report '{}'", quoted);
}

std::optional<fs::path> newest_run(const fs::path& parent) {
  std::optional<fs::path> newest;
  int64_t newest_start_ns = INT64_MIN;
  for (const fs::directory_entry& entry : fs::directory_iterator(parent)) {
    std::error_code error;
    const auto written = fs::last_write_time(entry.path() / kManifestFile, error);
    if (error) continue;
    // A run that cannot be read still counts, or an older one would be shown in its place.
    int64_t start_ns = std::chrono::file_clock::to_sys(written).time_since_epoch().count();
    try {
      if (const auto facts = read_manifest(entry.path()).facts) start_ns = facts->started_unix_ns;
    } catch (const std::runtime_error&) {
    }
    if (start_ns > newest_start_ns) {
      newest = entry.path();
      newest_start_ns = start_ns;
    }
  }
  return newest;
}

}  // namespace gtime
