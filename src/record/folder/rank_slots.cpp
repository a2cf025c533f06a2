#include "record/folder/rank_slots.hpp"

#include <fmt/format.h>

#include <charconv>
#include <numeric>
#include <set>
#include <thread>

#include "os/files.hpp"
#include "os/host.hpp"
#include "record/codec/codec.hpp"

namespace gtime {
namespace {

namespace fs = std::filesystem;

// torchrun waits this long for its nodes.
constexpr int64_t kMaxJobStartupNs = 900'000'000'000;
constexpr uint32_t kMaxNumberedFolders = 10'000;

fs::path slot_file(const fs::path& folder, uint32_t round, int32_t rank, std::string_view suffix) {
  return folder / fmt::format("{}.{}{}", round, rank, suffix);
}

bool take_slot(const fs::path& folder, uint32_t round, const RankSlot& slot) {
  constexpr int kTries = 50;
  const fs::path file = slot_file(folder, round, slot.rank, kSlotSuffix);
  if (create_file(file, file_of(slot))) return true;
  // Another process of this rank may have taken it, and not yet written it.
  for (int i = 0; i < kTries && !slot.token.empty(); ++i) {
    if (const auto taken = read_record<RankSlot>(file)) return taken->token == slot.token;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return false;
}

bool is_job_starting(const Manifest& held, const RunInfo& info) {
  return !held.end && info.started_unix_ns - kMaxJobStartupNs < held.info->started_unix_ns;
}

// proxy-HOST-PORT, with both as hashes. Several hosts may give one address, such as localhost.
std::string proxy_mark(std::string_view proxy, const std::string& host) {
  const std::hash<std::string_view> hash;
  const std::string place = fmt::format("{} {}", host, proxy.substr(0, proxy.rfind(':')));
  return fmt::format("proxy-{:x}-{:x}", hash(place), hash(proxy));
}

// A job of unknown size may seem over while a rank is still to come, and a later job that is larger
// finds slots free. But that job has other proxies, on hosts where this one's ranks have ended.
bool is_of_this_job(const fs::path& folder, const Manifest& held, const RunInfo& info,
                    const SlotRequest& request) {
  if (request.proxy.empty()) return !request.id_recurs || is_job_starting(held, info);
  const std::string own = proxy_mark(request.proxy, info.root.host);
  bool host_has_another = false;
  for (const fs::path& file : list_files(folder, kMarkSuffix)) {
    const std::string mark = file.stem();
    if (mark == own) return true;
    host_has_another = host_has_another || mark.starts_with(own.substr(0, own.rfind('-') + 1));
  }
  if (host_has_another) return is_job_starting(held, info) && has_live_rank(folder);
  return is_job_starting(held, info) ||
         info.started_unix_ns - held.info->started_unix_ns < kLongestStartNs;
}

fs::path numbered(const fs::path& folder, uint32_t number) {
  return number == 1 ? folder : tagged(folder, std::to_string(number));
}

// The ranks of one round, by the suffix of their files.
std::map<std::string, std::set<int32_t>, std::less<>> ranks_in(const SlotClaim& claimed) {
  std::map<std::string, std::set<int32_t>, std::less<>> ranks;
  const std::string prefix = fmt::format("{}.", claimed.round);
  for (const fs::directory_entry& entry : fs::directory_iterator(claimed.folder)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with(prefix)) continue;
    int32_t rank = 0;
    const auto [suffix, error] = std::from_chars(&name[prefix.size()], &name[name.size()], rank);
    if (error == std::errc()) ranks[suffix].insert(rank);
  }
  return ranks;
}

std::optional<bool> is_holder_alive(const fs::path& file) {
  const std::optional<RankSlot> slot = read_record<RankSlot>(file);
  return slot ? is_alive(slot->holder) : std::nullopt;
}

}  // namespace

SlotClaim claim_slot(const fs::path& folder, const RunInfo& info, bool overwrite,
                     const SlotRequest& request) {
  SlotClaim claimed{folder};
  claimed.claim = claim_run_folder(folder, info, overwrite, [&](const Manifest& held) {
    return request.rejoins ||
           (is_of_this_job(folder, held, info, request) && take_slot(folder, 0, request.slot));
  });
  if (claimed.claim == Claim::created || (claimed.claim == Claim::joined && request.rejoins)) {
    while (!take_slot(folder, claimed.round, request.slot)) ++claimed.round;
  }
  if (!request.proxy.empty() && !is_refusal(claimed.claim))
    try_create_mark(folder, proxy_mark(request.proxy, info.root.host));
  return claimed;
}

SlotClaim claim_slot_in_free_folder(const fs::path& folder, const RunInfo& info, bool overwrite,
                                    const SlotRequest& request) {
  uint32_t number = 1;
  while (request.rejoins && fs::exists(numbered(folder, number + 1))) ++number;
  SlotClaim claimed;
  do {
    claimed = claim_slot(numbered(folder, number), info, overwrite && number == 1, request);
  } while (is_refusal(claimed.claim) && ++number <= kMaxNumberedFolders);
  return claimed;
}

std::optional<JobEnd> release_slot(const SlotClaim& claimed, int32_t rank, const RunEnd& end) {
  const auto file = [&](int32_t of_rank, std::string_view suffix) {
    return slot_file(claimed.folder, claimed.round, of_rank, suffix);
  };
  replace_file(file(rank, kRankEndSuffix), file_of(end));
  auto ranks = ranks_in(claimed);
  const std::set<int32_t>& came = ranks[std::string(kSlotSuffix)];
  const std::set<int32_t>& left = ranks[std::string(kRankEndSuffix)];
  for (const int32_t other : came) {
    if (!left.contains(other) && is_holder_alive(file(other, kSlotSuffix)).value_or(true))
      return std::nullopt;
  }
  std::vector<RunEnd> ends;
  ends.reserve(left.size());
  for (const int32_t other : left)
    ends.push_back(read_record<RunEnd>(file(other, kRankEndSuffix)).value_or(RunEnd()));
  std::ranges::sort(ends, {}, &RunEnd::ended_unix_ns);
  return JobEnd{{came.begin(), came.end()},
                std::accumulate(ends.begin(), ends.end(), RunEnd(), combined_end)};
}

bool has_live_rank(const fs::path& folder) {
  return std::ranges::any_of(list_files(folder, kSlotSuffix), [](const fs::path& file) {
    return !fs::exists(fs::path(file).replace_extension(kRankEndSuffix)) &&
           is_holder_alive(file).value_or(false);
  });
}

}  // namespace gtime
