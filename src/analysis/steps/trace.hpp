#pragma once

// Joins a process's host calls to its timeline, so that each launch has its place on the GPU.

#include <filesystem>
#include <span>
#include <vector>

#include "record/folder/reader.hpp"

namespace gtime {

struct Interval {
  int64_t start_ns = 0;
  int64_t end_ns = 0;
  int64_t ns() const { return end_ns - start_ns; }
};

// What a row launches. Where work overlaps, the time goes to the earlier kind.
enum class WorkClass : uint8_t { kernel, collective, copy, on_host };

struct RowFacts {
  const Row* row = nullptr;
  const Kernel* kernel = nullptr;  // null for a row that is unknown or within a graph
  WorkClass work = WorkClass::on_host;
  std::optional<double> mean_ns;  // of its readings, or else of its kernel's
};

struct TracedLaunch {
  enum class Placed : uint8_t { timed, estimated, guessed };

  int64_t call_ns = 0;  // when the call began
  Interval gpu;
  uint32_t row = 0;
  int32_t thread = 0;
  int32_t call_length_ns = 0;  // 0 unless it was timed
  uint16_t stream = 0;
  Placed placed = Placed::guessed;
  bool is_first = false;  // of its function, so that it may have loaded code
  uint8_t depth = 0;      // as in HostCall
};

struct Trace {
  std::vector<RowFacts> rows;          // by id
  std::vector<TracedLaunch> launches;  // in the order of their calls
  std::vector<HostCall> calls;         // likewise: all but the launches that have no stack
  bool has_start = false;              // it goes back to the process's first launch

  const RowFacts& facts(const TracedLaunch& launch) const { return rows[launch.row]; }
  // Those that began from `from_ns` on and before `to_ns`.
  std::span<const HostCall> calls_in(int64_t from_ns, int64_t to_ns) const;
};

// A process's segments, oldest first.
struct TraceFiles {
  std::vector<std::filesystem::path> calls;
  std::vector<std::filesystem::path> timeline;
};

// How much of the end of a process to read.
struct TraceLimit {
  size_t calls = 1'000'000;
  int64_t from_ns = INT64_MIN;
};

// A launch that was not timed is placed by its row's mean, and by what is known round it.
Trace load_trace(const ProcessRecord& record, const TraceFiles& files, const TraceLimit& limit);

// The last two steps of load_trace.
void place_untimed_launches(Trace& trace);
void add_implied_waits(Trace& trace);

}  // namespace gtime
