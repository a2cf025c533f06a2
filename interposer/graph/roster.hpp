#pragma once

#include "core/site_cache.hpp"
#include "graph/layout.hpp"

namespace gtime {

// Where one thread counts the kernels of one graph on one stream.
class Roster {
 public:
  Roster(SiteCache& cache, const Site& graph, const Layout& layout);

  // Whether the name and device filters leave any kernel.
  bool has_admitted() const { return has_admitted_; }

  // Counts one replay. `timed(place, row)` is given the kernels that the filters leave, unless
  // there is a reason for which those are `untimed`. Returns how many they left.
  template <class Timed>
  uint32_t count(const Layout& layout, const Settings& settings, std::optional<Reason> untimed,
                 const Timed& timed) const {
    uint32_t left = 0;
    for (const auto& [place, tally] : members_) {
      const GraphNode& node = layout.nodes[place];
      if (!node.is_enabled) continue;
      bool took_ordinal = false;
      const std::optional<Reason> excluded = tally.filter(settings, took_ordinal);
      if (!excluded) ++left;
      if (node.is_programmatic) tally.counter->count_programmatic();
      if (excluded || untimed) {
        tally.counter->count_untimed(excluded ? *excluded : *untimed);
      } else {
        tally.counter->count_bracketed();
        timed(place, tally.row);
      }
    }
    return left;
  }

 private:
  struct Member {
    uint32_t place = 0;
    Tally tally;
  };

  std::vector<Member> members_;
  bool has_admitted_ = false;
};

}  // namespace gtime
