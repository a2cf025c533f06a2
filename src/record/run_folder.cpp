#include "record/run_folder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "record/codec.hpp"
#include "record/files.hpp"
#include "record/host.hpp"
#include "record/sound_times.hpp"

namespace gtime {
namespace {

namespace fs = std::filesystem;

template <class Record>
bool append_to_manifest(const fs::path& folder, const std::string& run_id, const Record& record) {
  if (await_manifest(folder).facts.value_or(RunFacts()).id != run_id) return false;
  std::string bytes;
  append_record(bytes, record);
  return append_to_file(folder / kManifestFile, bytes);
}

std::string as_shell_word(const fs::path& folder) {
  std::string path = folder.native().starts_with('-') ? "./" / folder : folder;
  const auto is_plain = [](char c) {
    return (c >= '+' && c <= ':') || (c >= '@' && c <= 'Z') || (c >= 'a' && c <= 'z') || c == '_';
  };
  if (std::ranges::all_of(path, is_plain)) return path;
  std::string quoted;
  for (const char c : path) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return fmt::format("'{}'", quoted);
}

}  // namespace

std::string process_file_stem(const ProcessIdentity& process) {
  std::string host = process.host;
  std::ranges::replace(host, '/', '_');
  return fmt::format("{}-{}-{}", host, process.pid, random_id());
}

std::string host_in_name(const fs::path& totals_file) {
  const std::string stem = totals_file.stem();
  return stem.substr(0, stem.rfind('-', stem.rfind('-') - 1));
}

std::vector<fs::path> list_files(const fs::path& folder, std::string_view suffix) {
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    // macOS puts a "._" file beside each one that it copies.
    const fs::path& file = entry.path();
    if (file.native().ends_with(suffix) && !file.filename().native().starts_with("._"))
      files.push_back(file);
  }
  std::ranges::sort(files);
  return files;
}

Manifest read_manifest(const fs::path& folder) {
  Manifest manifest;
  const auto visit = [&](FrameKind kind, std::string_view payload) {
    if (kind == FrameKind::run) manifest.facts = with_sound_times(decode<RunFacts>(payload));
    if (kind == FrameKind::run_end) manifest.end = with_sound_times(decode<RunEnd>(payload));
    if (kind == FrameKind::absence) manifest.absences.push_back(decode<Absence>(payload));
    if (kind == FrameKind::pause_switch) manifest.last_switch = decode<Switch>(payload);
  };
  manifest.damaged = read_frames(read_file(folder / kManifestFile), visit).damaged;
  return manifest;
}

Manifest await_manifest(const fs::path& folder) {
  constexpr int kTries = 50;
  try {
    for (int i = 0; i < kTries; ++i) {
      Manifest manifest = read_manifest(folder);
      if (manifest.facts || manifest.damaged) return manifest;
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
  } catch (const NewerFormat&) {
    return {};
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::no_such_file_or_directory) throw;
  }
  return {};
}

template <class Record>
std::optional<Record> read_record(const fs::path& file) {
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
template std::optional<Pulse> read_record(const fs::path&);
template std::optional<RunEnd> read_record(const fs::path&);
template std::optional<Seat> read_record(const fs::path&);

bool add_to_manifest(const fs::path& folder, const std::string& run_id, const RunEnd& end) {
  return append_to_manifest(folder, run_id, end);
}

bool add_to_manifest(const fs::path& folder, const std::string& run_id, const Absence& absence) {
  return append_to_manifest(folder, run_id, absence);
}

bool add_to_manifest(const fs::path& folder, const std::string& run_id, const Switch& change) {
  return append_to_manifest(folder, run_id, change);
}

std::string report_command(const std::vector<fs::path>& folders) {
  std::string command = "gtime report";
  for (const fs::path& folder : folders) command += ' ' + as_shell_word(folder);
  return command;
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
