#pragma once

#include <memory>
#include <span>

#include "analysis/load/run.hpp"
#include "config/settings.hpp"

namespace gtime {

// The launches of one kernel that one process counted together, with the ids of their stream,
// device and graph looked up. It points into the Run.
struct RunRow {
  KernelKey kernel;
  Shape shape;
  const Kernel* graph = nullptr;  // that the launches are within, or are replays of
  const Stream* stream = nullptr;
  const Device* device = nullptr;
  const Process* process = nullptr;
  const RowTotals* totals = nullptr;
  const Distribution* times = nullptr;       // corrected or raw, as the view asks
  const EarlierReadings* earlier = nullptr;  // under --last, if it has none in the period
  // For a kernel that its graph never timed, and that is therefore not to be estimated.
  std::shared_ptr<const ReasonCounts> revised_untimed;
  // Where the row has been split by its sampled stacks: this part's totals, and its share.
  std::shared_ptr<const RowTotals> part;
  double share = 1;
  const Kernel* definition = nullptr;
  const StepAnalysis* steps = nullptr;  // in the main process, if it has steps
  uint32_t id = 0;
  uint32_t range = 0;
  uint32_t stack = 0;
  bool is_backward = false;
  BackwardCause cause;
  bool is_of_main_process = false;
  bool starts_call = false;
  bool has_call_time = false;  // its kernel was timed in that call
  const LibraryCall* call = nullptr;
  double calls = 0;      // its part of them
  double call_size = 0;  // the FLOPs or bytes of one; 0 if unknown
  uint32_t variant = 0;
  uint32_t kernel_number = 0;    // one for each KernelKey, from 0 and in their order
  std::optional<size_t> origin;  // set only where the view has origins

  const ReasonCounts& untimed() const {
    return revised_untimed ? *revised_untimed : totals->untimed;
  }
  // Raw readings claim nothing about the kernel's own time, and so have no error.
  ReadingDoubts doubts() const {
    ReadingDoubts own = ReadingDoubts::of(*totals);
    if (is_raw()) own.error_ns = 0;
    return own;
  }
  bool is_raw() const { return times == &totals->raw_times; }
  bool is_graph() const { return kernel.first == WorkKind::graph; }
  bool is_transfer() const { return gtime::is_transfer(kernel.first); }
  // Its launches that were outside the range or the window, or paused.
  uint64_t outside() const { return untimed()[Reason::outside_range] + untimed().while_off(); }
  bool is_filtered_out() const {
    return totals->launches > 0 &&
           untimed()[Reason::name_filter] + untimed()[Reason::device_filter] + outside() ==
               totals->launches;
  }
  bool is_within_graph() const { return graph != nullptr && !is_graph(); }
  uint64_t unfiltered_launches() const { return totals->launches - untimed().filtered(); }
  // Of the copies that no filter left out.
  double mean_bytes() const {
    const uint64_t counted = unfiltered_launches();
    return counted > 0 ? static_cast<double>(totals->bytes) / static_cast<double>(counted) : 0;
  }
};

using RunRows = std::span<const RunRow>;

// A row comes in parts where its launches differ in an origin that `by` has.
std::vector<RunRow> rows_of(const Run& run, bool raw, const std::set<Dimension>& by = {});

// For rows_of.
void add_parts(std::vector<RunRow>& rows, RunRow row, const std::set<Dimension>& by);
void share_out_calls(std::vector<RunRow>& rows);

}  // namespace gtime
