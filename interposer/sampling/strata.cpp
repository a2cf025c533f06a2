#include "sampling/strata.hpp"

namespace gtime {

Stratum& Strata::find(const Row& row, uint32_t later_one_in) {
  const std::lock_guard lock(mutex_);
  const Source source{row.kernel, row.range, row.stack};
  const auto first = strata_.lower_bound({source, 0, 0, Shape(), 0});
  const bool has_one = first != strata_.end() && std::get<0>(first->first) == source;
  // A program's first streams often have roles of their own, and its thousandth does not.
  constexpr uint32_t kStreamsApart = 32;
  const uint32_t stream = row.stream <= kStreamsApart ? row.stream : 0;
  const auto [entry, is_new] =
      strata_.try_emplace({source, row.device, stream, row.shape, row.call});
  if (is_new) {
    entry->second.kernel = row.kernel;
    entry->second.device = row.device;
    entry->second.one_in = has_one ? later_one_in : 1;
  }
  return entry->second;
}

void Strata::restart() {
  const std::lock_guard lock(mutex_);
  for (auto& [key, stratum] : strata_) {
    stratum.one_in = 1;
    stratum.chosen = 0;
    stratum.planned = false;
  }
}

}  // namespace gtime
