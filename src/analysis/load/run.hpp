#pragma once

// Loads a run from its folders, with the state of each process and a warning for what is missing.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "analysis/attribution/attribution.hpp"
#include "analysis/load/reading_doubts.hpp"
#include "analysis/steps/steps.hpp"
#include "record/folder/reader.hpp"
#include "record/schema/gpu_sample.hpp"
#include "record/schema/schema.hpp"

namespace gtime {

// Tells kernels apart across processes: the kind and the mangled name.
using KernelKey = std::pair<WorkKind, std::string_view>;
// `kernel` is null if its definition was lost.
KernelKey kernel_key(const Kernel* kernel);
KernelKey kernel_of_row(const ProcessRecord& record, uint32_t row_id);

enum class State { running, finished, killed };
std::string_view name_of(State state);

struct EarlierReadings {
  Distribution times;
  ReadingDoubts doubts;
};

struct Process {
  ProcessRecord record;  // with the launches that will never finish counted as lost
  ProcessInfo info;
  State state = State::finished;
  bool is_stopped = false;  // it lives, and has missed its heartbeats
  // To save time and memory, only some processes of a large job are examined for findings. The
  // others have no time buckets.
  bool is_examined = true;
  // Under --last and --steady, by row: the latest earlier readings of a row that has none in the
  // period.
  std::map<uint32_t, EarlierReadings> earlier_readings;
  Attributions attributions;          // only for a view that needs them
  std::optional<StepAnalysis> steps;  // of the main process, and under --steady of each
};

// Its own among the segments that Run::segments gives for each suffix.
TraceFiles trace_files_of(const Process& process, const SegmentsByProcess& calls,
                          const SegmentsByProcess& timeline);

// From the clock of the process's timeline, and back.
int64_t unix_ns_of(const Process& process, int64_t monotonic_ns);
int64_t monotonic_ns_of(const Process& process, int64_t unix_ns);

struct UnixPeriod {
  int64_t from_ns = 0;
  int64_t to_ns = 0;
  double ns() const { return static_cast<double>(to_ns) - static_cast<double>(from_ns); }
};

// For how long it has gone on, or went on.
double hang_ns(const Incident& hang, const Process& process);

// A run as it stood when it was read.
struct Run {
  std::vector<std::filesystem::path> folders;  // at least one
  RunInfo info;
  std::optional<RunEnd> end;
  std::vector<Process> processes;  // in the order of their first launches
  State state = State::finished;
  bool complete = false;  // every process finished, and every launch was counted
  bool paused = false;    // as last asked; a process follows within its flush interval
  int64_t wall_ns = 0;
  std::optional<UnixPeriod> last;    // what the totals have been cut to
  bool is_steady = false;            // they have been cut to the steady steps
  bool has_sampled_origins = false;  // the view rests on a sample of stacks
  std::optional<size_t> main_index;
  std::vector<std::string> warnings;
  std::vector<std::string> missing;  // those of the warnings by which launches may be uncounted
  // By host and UUID; see gpu_metrics.hpp.
  std::vector<GpuHistory> gpu_histories;

  // The process whose steps a report shows; null if none has a trace.
  const Process* main_process() const { return main_index ? &processes[*main_index] : nullptr; }
  // Whether the view shows a call that the process made at that time, by --last and --steady.
  bool shows_call(const Process& process, int64_t call_ns) const;
  // When the run began, on the clock of that process's timeline.
  int64_t start_ns(const Process& process) const;
  // Whether the setting was given when the run was recorded, or to the command that read it.
  bool has_setting(const std::string& key) const;
  // The longest of its processes'.
  int64_t flush_ns() const;
  // In any of its processes.
  bool began_late() const;
  SegmentsByProcess segments(std::string_view suffix = kTimelineSuffix) const;
};

// Comes before the key of a name filter that was given to the command that reads the run.
inline constexpr const char* kReportFilterPrefix = "report_";

// What to load. The rest takes neither time nor memory.
struct LoadOptions {
  bool raw = true;
  size_t examined_processes = 32;
  std::optional<int64_t> last_ns;  // the time buckets of so long, in every process
  std::string host;                // if given, only its processes
};

// Shows as much as can be read, with a warning for the rest. The folders hold parts of one run.
// Throws std::runtime_error if one holds no run, another run, or one of a newer format.
Run load_run(const std::vector<std::filesystem::path>& folders, const LoadOptions& options = {});

}  // namespace gtime
