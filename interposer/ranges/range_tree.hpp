#pragma once

// Turns nested NVTX and other ranges into the ids under which a run stores them.

#include <atomic>
#include <map>
#include <mutex>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "config/name_filter.hpp"
#include "record/schema/schema.hpp"
#include "results/warning_log.hpp"

namespace gtime {

// PyTorch's emit_nvtx numbers every operator that it labels. This takes those numbers out.
std::string without_operator_ids(std::string_view label);

// Gives ids to the ranges of this process, within fixed limits.
//
// Labels that only count, such as "step 1204", would use up any limit, and leave nothing for the
// rest of the run. So the later ones are folded into their pattern, "step #".
class RangeTree {
 public:
  struct Limits {
    size_t ranges = 8192;  // and at most as many again that stand for those past the limit
    size_t labels_alike = 128;
  };
  struct Node {
    uint32_t range = 0;
    bool is_selected = false;  // by --range
  };

  RangeTree(const std::vector<NamePattern>& selection, WarningLog& warnings, Limits limits)
      : selection_(&selection), warnings_(warnings), limits_(limits) {}

  void set_selection(const std::vector<NamePattern>& selection) { selection_ = &selection; }
  Node root() const { return {0, selection_.load()->empty()}; }
  // `rows_are_scarce` says that the rows which ranges need are running out.
  Node enter(Node parent, const std::string& domain, const std::string& label,
             bool rows_are_scarce);
  // Whether a range without a launch may have an id, which leaves most to those with one.
  bool has_room();
  std::vector<Range> take_new_ranges();

 private:
  bool selects(const std::string& domain, const std::string& label) const;
  std::string folded(const std::string& label, bool rows_are_scarce);
  uint32_t intern(uint32_t parent, const std::string& domain, const std::string& label);

  std::atomic<const std::vector<NamePattern>*> selection_;
  WarningLog& warnings_;
  const Limits limits_;

  std::mutex mutex_;
  std::map<std::tuple<uint32_t, std::string, std::string>, uint32_t> ids_;
  std::unordered_set<uint32_t> overflows_;
  std::unordered_set<std::string> numbered_labels_;  // those that are kept as they are
  std::unordered_map<std::string, size_t> labels_by_pattern_;
  std::vector<Range> new_;
};

}  // namespace gtime
