#pragma once

// Ranks that each start gtime themselves share a run, and each takes a seat in it. A seat that is
// taken shows that the run is an earlier job's, and the last rank to leave speaks for all. A job
// that starts its ranks again fills another round of seats. These functions throw
// std::system_error.

#include "record/claim.hpp"

namespace gtime {

struct SeatRequest {
  Seat seat;
  bool id_recurs = false;  // a run with this id may be another job's, even if the seat is free
  bool rejoins = false;    // a run with this id is its own, even if the seat is taken
};

struct SeatedClaim {
  std::filesystem::path folder;
  Claim claim = Claim::created;
  uint32_t round = 0;
};

SeatedClaim claim_seat(const std::filesystem::path& folder, const RunFacts& facts, bool overwrite,
                       const SeatRequest& request);
// Tries NAME, NAME-2, NAME-3 and so on, and is refused only past a limit.
SeatedClaim claim_seat_here_or_beside(const std::filesystem::path& folder, const RunFacts& facts,
                                      bool overwrite, const SeatRequest& request);

struct Departure {
  std::vector<int32_t> ranks;  // all that have had a seat in this round, ascending
  RunEnd end;                  // with the status of the first rank that failed
};
// No value while another rank is in its seat. Two that leave at once may both get one.
std::optional<Departure> leave_seat(const SeatedClaim& seated, int32_t rank, const RunEnd& end);

// Whether a rank is known to be still in its seat.
bool has_live_seat(const std::filesystem::path& folder);

}  // namespace gtime
