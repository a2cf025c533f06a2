#pragma once

#include <map>
#include <mutex>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "config/name_filter.hpp"
#include "core/ledger.hpp"

namespace gtime {

// Stands for all the ranges past a limit.
inline constexpr uint32_t kOtherRanges = 1;

// PyTorch's emit_nvtx numbers every operator that it labels. This takes those numbers out.
std::string without_operator_ids(std::string_view label);

// Gives ids to the ranges in which this process has launched, within fixed limits.
//
// Labels that only count, such as "step 1204", would use up any limit, and leave nothing for the
// rest of the run. So the later ones are folded into their pattern, "step #".
class RangeTree {
 public:
  struct Limits {
    size_t ranges = 8192;  // and at most as many again that stand for those past the limit
    size_t labels_alike = 128;
  };
  struct Place {
    uint32_t range = 0;
    bool is_selected = false;  // by --range
  };

  RangeTree(const std::vector<NamePattern>& selection, Ledger& ledger, Limits limits)
      : selection_(selection), ledger_(ledger), limits_(limits) {}

  Place root() const { return {0, selection_.empty()}; }
  // `is_crowded` says that the rows which ranges need are running out.
  Place enter(Place parent, const std::string& domain, const std::string& label, bool is_crowded);
  std::vector<Range> take_new_ranges();

 private:
  bool selects(const std::string& domain, const std::string& label) const;
  std::string folded(const std::string& label, bool is_crowded);
  uint32_t intern(uint32_t parent, const std::string& domain, const std::string& label);

  const std::vector<NamePattern>& selection_;
  Ledger& ledger_;
  const Limits limits_;

  std::mutex mutex_;
  std::map<std::tuple<uint32_t, std::string, std::string>, uint32_t> ids_;
  std::unordered_set<uint32_t> overflows_;
  std::unordered_set<std::string> numbered_labels_;  // those that are kept as they are
  std::unordered_map<std::string, size_t> labels_by_pattern_;
  std::vector<Range> new_;
};

}  // namespace gtime
