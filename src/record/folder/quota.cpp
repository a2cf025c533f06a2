#include "record/folder/quota.hpp"

#include <algorithm>
#include <bit>
#include <vector>

#include "os/files.hpp"
#include "record/folder/run_folder.hpp"

namespace gtime {
namespace {

namespace fs = std::filesystem;

uint64_t blocks_of(uint64_t bytes) { return (bytes + Quota::kBlockBytes - 1) / Quota::kBlockBytes; }

}  // namespace

bool Quota::reserve(uint64_t bytes) const {
  // Trimming frees a sixteenth. What is above the limit is for the segments that are open then.
  const uint64_t trimmed_bytes = max_run_bytes_ / 4 * 3;
  const uint64_t limit = blocks_of(trimmed_bytes + max_run_bytes_ / 16);
  // A length that reservations do not reach, and that says that the totals fill the run.
  const uint64_t full = 4 * limit;

  const fs::path file = folder_ / kQuotaFile;
  const uint64_t wanted = std::min(blocks_of(bytes), limit);
  const uint64_t after = extend_file(file, wanted);
  if (after <= limit) return true;
  // Totals seldom shrink, so a full run is looked at ever more rarely.
  const uint64_t before = after - wanted;
  if (before >= full && std::bit_width(before) == std::bit_width(after)) return false;
  const uint64_t used_bytes = trim_to(trimmed_bytes);
  const bool fits = used_bytes <= trimmed_bytes;
  set_file_size(file, fits ? blocks_of(used_bytes) + wanted : std::max(full, after));
  return fits;
}

uint64_t Quota::trim_to(uint64_t max_bytes) const {
  uint64_t used_bytes = 0;
  for (const fs::path& file : list_files(folder_, kTotalsSuffix))
    used_bytes += size_if_present(file);

  std::vector<std::pair<fs::file_time_type, fs::path>> segments;
  for (const std::string_view suffix : {kTimelineSuffix, kCallsSuffix}) {
    for (fs::path& file : list_files(folder_, suffix)) {
      std::error_code error;
      segments.emplace_back(fs::last_write_time(file, error), std::move(file));
    }
  }
  std::ranges::sort(segments, std::greater());
  uint64_t kept_bytes = used_bytes;
  for (const auto& [written, file] : segments) {
    used_bytes += size_if_present(file);
    std::error_code ignored;
    if (used_bytes > max_bytes) {
      fs::remove(file, ignored);
    } else {
      kept_bytes = used_bytes;
    }
  }
  return kept_bytes;
}

}  // namespace gtime
