#pragma once

// The data for each section of the HTML page. Each can shrink, so that the page keeps to its size.

#include "export/timeline.hpp"
#include "report/json.hpp"

namespace gtime::html {

inline constexpr size_t kNameWidth = 96;

// Clean, and cut to a length that the page can afford.
std::string page_text(std::string_view text);

// The step or the active time, with its split; null for a run without a trace.
Json step_json(const Run& run);
// The largest operators of a summary by them, each with its largest sizes.
Json operators_json(const Summary& summary);
Json findings_json(const Summary& summary);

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

// The page's timeline. Neighbouring slices are merged as far as the limit on them needs. Those in
// the steps that the page zooms to have a limit of their own, so that they stay single in a long
// run.
class MergedTimeline {
 public:
  // What a row's slices are. The labels of work and calls are the names of Variants, those of
  // `gpu_range` its origins, and the rest come from label_of.
  enum class Style { work, call, gpu_range, range, python, wait, step };
  struct Place {
    const Track& track;
    Style style = Style::work;
    size_t depth = 0;
    bool is_estimated = false;
  };

  explicit MergedTimeline(const ExportJob& job);

  size_t label_of(std::string_view text);
  void add(const Place& place, size_t label, const Period& time);
  // `detail` is the share of the limits that is used.
  void merge_down_to(double detail);
  Json json(const Variants& variants, const RowIndexes& rows, const Period& extent) const;

 private:
  struct Slice {
    int64_t start_ns = 0;
    int64_t end_ns = 0;
    int64_t busy_ns = 0;
    int64_t lead_ns = 0;  // of `label` over the others, as in a majority vote
    size_t label = 0;
    uint32_t count = 1;
    bool is_in_step = false;  // that the page zooms to
  };
  struct Row {
    std::string group;
    std::string name;
    Style style = Style::work;
    std::vector<Slice> slices;
  };
  struct Limit {
    size_t max_slices = 0;
    size_t slices = 0;
    int64_t resolution_ns = 0;  // the longest that a merged slice may be
  };

  void append(std::vector<Slice>& slices, const Slice& slice);

  std::optional<StepSlice> typical_;
  std::optional<StepSlice> slow_;
  // By group, order, depth, and whether it has the estimates.
  std::map<std::tuple<uint32_t, int64_t, size_t, bool>, Row> rows_;
  std::set<uint32_t> hidden_;
  std::map<std::string, size_t, std::less<>> labels_;
  std::vector<std::string> texts_;  // of those
  Limit in_steps_{40'000};
  Limit elsewhere_{100'000};
};

// The largest nodes of the flame graph of a summary by range or by site.
Json flame_json(const Summary& summary, const RowIndexes& rows, size_t max_nodes);

// Each process's totals. Those by kernel are of the first `max_rows` rows.
Json processes_json(const Run& run, const Summary& by_process, const RowIndexes& rows,
                    size_t max_rows);

}  // namespace gtime::html
