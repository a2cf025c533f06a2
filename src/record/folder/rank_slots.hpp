#pragma once

// Lets the ranks of a job share one run when each starts gtime itself: each takes a slot, which is
// a file in the run's folder. A slot that is already taken shows that the run is an earlier job's,
// and the last rank to leave prints the summary. A job that restarts its ranks fills another round
// of slots. These functions throw std::system_error.

#include "record/folder/claim.hpp"

namespace gtime {

// A launcher starts all its ranks within this time.
inline constexpr int64_t kLongestStartNs = 5'000'000'000;

struct SlotRequest {
  RankSlot slot;
  bool id_recurs = false;  // a run with this id may be another job's, even if the slot is free
  bool rejoins = false;    // a run with this id is its own, even if the slot is taken
  std::string proxy;       // as in Job
};

struct SlotClaim {
  std::filesystem::path folder;
  Claim claim = Claim::created;
  uint32_t round = 0;
};

SlotClaim claim_slot(const std::filesystem::path& folder, const RunInfo& info, bool overwrite,
                     const SlotRequest& request);
// Tries NAME, NAME-2, NAME-3 and so on, and is refused only past a limit.
SlotClaim claim_slot_in_free_folder(const std::filesystem::path& folder, const RunInfo& info,
                                    bool overwrite, const SlotRequest& request);

struct JobEnd {
  std::vector<int32_t> ranks;  // all that have had a slot in this round, ascending
  RunEnd end;                  // with the status of the first rank that failed
};
// No value while another rank is in its slot. Two that leave at once may both get one.
std::optional<JobEnd> release_slot(const SlotClaim& claimed, int32_t rank, const RunEnd& end);

// Whether a rank is known to be still in its slot.
bool has_live_rank(const std::filesystem::path& folder);

}  // namespace gtime
