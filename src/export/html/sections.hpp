#pragma once

// The data for each section of the HTML page. Each can shrink, so that the page keeps to its size.

#include "export/timeline.hpp"
#include "report/json.hpp"

namespace gtime::html {

inline constexpr size_t kNameWidth = 96;

// The lines of the page's table, by their kernel.
using RowIndexes = std::map<KernelKey, size_t>;

// A line's distribution, and its launches by time and length.
class Chart {
 public:
  static constexpr int kBins = 32;
  static constexpr int kColumns = 100;

  // The line needs a reading.
  Chart(const ReportLine& line, const Period& extent);

  void add(const TimedLaunch& launch);
  Json json(bool with_columns) const;

 private:
  struct Column {
    std::array<uint32_t, kBins> counts{};
    uint64_t launches = 0;
    double sum_ns = 0;
  };

  // On a logarithmic scale from 0 to kBins, whose ends take all that lies beyond them.
  double position_of(double ns) const;
  Json distribution_json() const;

  const ReportLine& line_;
  Period extent_;
  double low_ns_;
  double high_ns_;
  double log_low_ = 0;
  double bins_per_log_ = 0;
  std::vector<Column> columns_;
};

// The page's timeline. Neighbouring launches are merged as far as the limit on slices needs.
class MergedTimeline {
 public:
  void add(const Track& track, size_t depth, size_t label, int64_t start_ns, int64_t end_ns);
  void merge_down_to(size_t max_slices);
  Json json(const Variants& variants, const RowIndexes& rows, const Period& extent) const;

  static constexpr size_t kMaxSlices = 120'000;

 private:
  struct Slice {
    int64_t start_ns = 0;
    int64_t end_ns = 0;
    int64_t busy_ns = 0;
    int64_t lead_ns = 0;  // of `label` over the others, as in a majority vote
    size_t label = 0;
    uint64_t count = 1;
  };
  struct Row {
    std::string group;
    std::string name;
    bool has_ranges = false;
    std::vector<Slice> slices;
  };

  void append(std::vector<Slice>& slices, const Slice& slice);

  std::map<std::tuple<uint32_t, int64_t, size_t>, Row> rows_;  // by group, order and depth
  std::set<uint32_t> hidden_;
  int64_t resolution_ns_ = 0;  // the longest that a merged slice may be
  size_t count_ = 0;
};

// The largest nodes of the flame graph of a summary by range or by site.
Json flame_json(const Summary& summary, const RowIndexes& rows, size_t max_nodes);

// Each process's totals. Those by kernel are of the first `max_rows` rows.
Json processes_json(const Run& run, const Summary& by_process, const RowIndexes& rows,
                    size_t max_rows);

}  // namespace gtime::html
