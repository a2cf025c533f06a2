#include "export/range_nest.hpp"

#include <algorithm>

namespace gtime {

void RangeNest::add(const TimedLaunch& launch, int64_t start_ns, int64_t end_ns) {
  const std::vector<size_t>& path = launch.work->ranges;
  const RangeVisits visits{launch.range_visits};
  // Each thread counts its own visits, so only the one that opened a slice can tell that it ended.
  const auto goes_on = [&](size_t depth) {
    const Open& open = open_[depth];
    return open.slice.branch == path[depth] &&
           (open.thread != launch.thread || open.visits.levels_shared_with(visits) > depth);
  };
  size_t depth = 0;
  while (depth < std::min(open_.size(), path.size()) && goes_on(depth)) ++depth;
  close_from(depth);
  start_ns = std::max(start_ns, end_ns_);
  for (; depth < path.size(); ++depth) {
    open_.push_back({{path[depth], depth, start_ns}, launch.thread, visits});
    sink_.begin_range(track_, open_.back().slice);
  }
  end_ns_ = std::max(start_ns, end_ns);
}

void RangeNest::close_from(size_t depth) {
  for (; open_.size() > depth; open_.pop_back()) {
    open_.back().slice.end_ns = end_ns_;
    sink_.end_range(track_, open_.back().slice);
  }
}

}  // namespace gtime
