#pragma once

#include "core/site_cache.hpp"
#include "graph/layout.hpp"

namespace gtime {

// Where one thread counts the kernels of one graph, on one stream and from one origin.
class Roster {
 public:
  // Whether the filters have ever left each kernel of the graph. All its rosters share this.
  using Seen = std::unordered_map<const KernelState*, bool>;
  // Of the kernels that the filters left in a replay.
  enum class Left : uint8_t { none, all_seen, some_new };

  Roster(SiteCache& cache, const Site& graph, const Layout& layout, Seen& seen);

  // Whether the filters that do not count launches leave any kernel.
  bool has_admitted() const { return has_admitted_; }

  // Counts one replay. `timed(place, row)` is given the kernels that the filters leave, unless
  // there is a reason for which those are `untimed`.
  template <class Timed>
  Left count(const Layout& layout, const Settings& settings, std::optional<Reason> untimed,
             const Timed& timed) const {
    Left left = Left::none;
    for (const auto& [place, tally, was_seen] : members_) {
      const GraphNode& node = layout.nodes[place];
      if (!node.is_enabled) continue;
      bool took_ordinal = false;
      const std::optional<Reason> excluded = tally.filter(settings, took_ordinal);
      if (!excluded) {
        left = std::max(left, std::exchange(*was_seen, true) ? Left::all_seen : Left::some_new);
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
    bool* was_seen = nullptr;
  };

  std::vector<Member> members_;
  bool has_admitted_ = false;
};

}  // namespace gtime
