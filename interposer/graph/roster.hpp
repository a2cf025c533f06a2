#pragma once

#include "core/site_cache.hpp"
#include "graph/layout.hpp"

namespace gtime {

// Where one thread counts the kernels of one graph on one stream.
class Roster {
 public:
  // Whether a sample of the graph has had each kernel. All its rosters share this.
  using Sampled = std::unordered_map<const KernelState*, bool>;
  // Of the kernels that the filters left in a replay.
  enum class Left : uint8_t { none, all_sampled, some_unsampled };

  Roster(SiteCache& cache, const Site& graph, const Layout& layout, Sampled& sampled);

  // Whether the name and device filters leave any kernel.
  bool has_admitted() const { return has_admitted_; }

  // Counts one replay. `timed(place, row)` is given the kernels that the filters leave, unless
  // there is a reason for which those are `untimed`.
  template <class Timed>
  Left count(const Layout& layout, const Settings& settings, std::optional<Reason> untimed,
             const Timed& timed) const {
    Left left = Left::none;
    for (const auto& [place, tally, is_sampled] : members_) {
      const GraphNode& node = layout.nodes[place];
      if (!node.is_enabled) continue;
      bool took_ordinal = false;
      const std::optional<Reason> excluded = tally.filter(settings, took_ordinal);
      if (!excluded) {
        *is_sampled = *is_sampled || !untimed;
        left = std::max(left, *is_sampled ? Left::all_sampled : Left::some_unsampled);
      }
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
    bool* is_sampled = nullptr;
  };

  std::vector<Member> members_;
  bool has_admitted_ = false;
};

}  // namespace gtime
