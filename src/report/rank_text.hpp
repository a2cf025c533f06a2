#pragma once

#include "analysis/ranks.hpp"
#include "report/footer.hpp"
#include "report/json.hpp"

namespace gtime {

// Nothing for a run without several ranks.
std::vector<FooterEntry> rank_entries(const Ranks& ranks, const View& view);
// Null if no process has a rank.
Json ranks_json(const Ranks& ranks);

}  // namespace gtime
