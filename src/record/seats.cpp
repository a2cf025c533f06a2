#include "record/seats.hpp"

#include <fmt/format.h>

#include <charconv>
#include <numeric>
#include <set>
#include <thread>

#include "record/codec.hpp"
#include "record/files.hpp"
#include "record/host.hpp"

namespace gtime {
namespace {

namespace fs = std::filesystem;

// torchrun waits this long for its nodes.
constexpr int64_t kLongestGatheringNs = 900'000'000'000;
constexpr uint32_t kMostFoldersBeside = 10'000;

fs::path seat_file(const fs::path& folder, uint32_t round, int32_t rank, std::string_view suffix) {
  return folder / fmt::format("{}.{}{}", round, rank, suffix);
}

bool take_seat(const fs::path& folder, uint32_t round, const Seat& seat) {
  constexpr int kTries = 50;
  const fs::path file = seat_file(folder, round, seat.rank, kSeatSuffix);
  if (create_file(file, file_of(seat))) return true;
  // Another process of this rank may have taken it, and not yet written it.
  for (int i = 0; i < kTries && !seat.token.empty(); ++i) {
    if (const auto taken = read_record<Seat>(file)) return taken->token == seat.token;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return false;
}

bool is_gathering(const Manifest& held, const RunFacts& facts) {
  return !held.end && facts.started_unix_ns - kLongestGatheringNs < held.facts->started_unix_ns;
}

fs::path numbered(const fs::path& folder, uint32_t number) {
  return number == 1 ? folder : tagged(folder, std::to_string(number));
}

// The ranks of one round, by the suffix of their files.
std::map<std::string, std::set<int32_t>, std::less<>> ranks_in(const SeatedClaim& seated) {
  std::map<std::string, std::set<int32_t>, std::less<>> ranks;
  const std::string prefix = fmt::format("{}.", seated.round);
  for (const fs::directory_entry& entry : fs::directory_iterator(seated.folder)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with(prefix)) continue;
    int32_t rank = 0;
    const auto [suffix, error] = std::from_chars(&name[prefix.size()], &name[name.size()], rank);
    if (error == std::errc()) ranks[suffix].insert(rank);
  }
  return ranks;
}

std::optional<bool> is_holder_alive(const fs::path& file) {
  const std::optional<Seat> seat = read_record<Seat>(file);
  return seat ? is_alive(seat->holder) : std::nullopt;
}

}  // namespace

SeatedClaim claim_seat(const fs::path& folder, const RunFacts& facts, bool overwrite,
                       const SeatRequest& request) {
  SeatedClaim seated{folder};
  seated.claim = claim_run_folder(folder, facts, overwrite, [&](const Manifest& held) {
    return request.rejoins || ((!request.id_recurs || is_gathering(held, facts)) &&
                               take_seat(folder, 0, request.seat));
  });
  if (seated.claim == Claim::created || (seated.claim == Claim::joined && request.rejoins)) {
    while (!take_seat(folder, seated.round, request.seat)) ++seated.round;
  }
  return seated;
}

SeatedClaim claim_seat_here_or_beside(const fs::path& folder, const RunFacts& facts, bool overwrite,
                                      const SeatRequest& request) {
  uint32_t number = 1;
  while (request.rejoins && fs::exists(numbered(folder, number + 1))) ++number;
  SeatedClaim seated;
  do {
    seated = claim_seat(numbered(folder, number), facts, overwrite && number == 1, request);
  } while (is_refusal(seated.claim) && ++number <= kMostFoldersBeside);
  return seated;
}

std::optional<Departure> leave_seat(const SeatedClaim& seated, int32_t rank, const RunEnd& end) {
  const auto file = [&](int32_t of_rank, std::string_view suffix) {
    return seat_file(seated.folder, seated.round, of_rank, suffix);
  };
  replace_file(file(rank, kLeftSuffix), file_of(end));
  auto ranks = ranks_in(seated);
  const std::set<int32_t>& came = ranks[std::string(kSeatSuffix)];
  const std::set<int32_t>& left = ranks[std::string(kLeftSuffix)];
  for (const int32_t other : came) {
    if (!left.contains(other) && is_holder_alive(file(other, kSeatSuffix)).value_or(true))
      return std::nullopt;
  }
  std::vector<RunEnd> ends;
  ends.reserve(left.size());
  for (const int32_t other : left)
    ends.push_back(read_record<RunEnd>(file(other, kLeftSuffix)).value_or(RunEnd()));
  std::ranges::sort(ends, {}, &RunEnd::ended_unix_ns);
  return Departure{{came.begin(), came.end()},
                   std::accumulate(ends.begin(), ends.end(), RunEnd(), joint_end)};
}

bool has_live_seat(const fs::path& folder) {
  return std::ranges::any_of(list_files(folder, kSeatSuffix), [](const fs::path& file) {
    return !fs::exists(fs::path(file).replace_extension(kLeftSuffix)) &&
           is_holder_alive(file).value_or(false);
  });
}

}  // namespace gtime
