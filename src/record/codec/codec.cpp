#include "record/codec/codec.hpp"

#include <msgpack.hpp>

#include <algorithm>
#include <tuple>

#include "record/codec/unpacker.hpp"

namespace gtime {
namespace {

constexpr size_t kItemsPerFrame = 64;

// A timeline as columns. Values that change little from entry to entry are stored as differences,
// which MessagePack writes in one to three bytes.
struct TimelineBlock {
  std::vector<int64_t> row, stream, thread_step, call_start_step, call, gap, duration, correction,
      visits_step;
};

// Most calls are launches that differ from the one before only in their row, time and depth. The
// other columns have an item for each of the rest.
struct CallBlock {
  std::vector<int64_t> start_step;
  std::vector<uint32_t> id;
  std::vector<uint32_t> index;
  std::vector<CallKind> kind;
  std::vector<int64_t> duration;
  std::vector<int32_t> thread;
  std::vector<uint16_t> stream, stack;
  std::vector<uint8_t> depth;
};

struct StoredBin {
  uint16_t index = 0;
  uint64_t weight = 0;
};

// A struct is stored as an array of these fields. A reader leaves missing fields at their defaults
// and ignores extra ones, so a field may be added at the end of a list, and nowhere else.
auto fields(ProcessIdentity& r) { return std::tie(r.host, r.pid_space, r.pid, r.start_ticks); }
auto fields(RunInfo& r) {
  return std::tie(r.id, r.gtime_version, r.command, r.started_unix_ns, r.settings, r.root,
                  r.is_attached);
}
auto fields(RunEnd& r) { return std::tie(r.ended_unix_ns, r.exit_code, r.signal); }
auto fields(MissingProcess& r) { return std::tie(r.pid, r.cause); }
auto fields(PauseChange& r) { return std::tie(r.at_unix_ns, r.paused); }
auto fields(RankSlot& r) { return std::tie(r.rank, r.token, r.holder); }
auto fields(Heartbeat& r) { return std::tie(r.at_unix_ns); }
auto fields(GpuSample& r) {
  return std::tie(r.from_unix_ns, r.to_unix_ns, r.polls, r.sm_clock_mhz, r.memory_clock_mhz,
                  r.power_w, r.power_limit_w, r.temperature_c, r.memory_mib, r.utilization,
                  r.energy_j, r.power_cap, r.thermal, r.hardware_slowdown, r.power_brake,
                  r.unusual_throttling, r.other_processes, r.other_memory_mib, r.other_utilization,
                  r.shared, r.others_are_lower_bound);
}
auto fields(GpuHistory& r) {
  return std::tie(r.host, r.uuid, r.max_sm_clock_mhz, r.default_power_limit_w, r.samples);
}
auto fields(Library& r) { return std::tie(r.file, r.size_bytes); }
auto fields(ProcessInfo& r) {
  return std::tie(r.run_id, r.identity, r.command, r.job, r.rank, r.started_unix_ns,
                  r.started_monotonic_ns, r.settings, r.gpu_variables, r.libraries, r.job_key,
                  r.job_size, r.flush_ns, r.began_late);
}
auto fields(Calibration& r) {
  return std::tie(r.samples, r.empty_pair_ns, r.fixed_ns, r.resolution_ns, r.is_measured,
                  r.stamp_ns, r.no_stamps);
}
auto fields(Overhead& r) {
  return std::tie(r.cost_ns, r.active_ns, r.overlap_ns, r.leaves_out_overlap);
}
auto fields(Gap& r) { return std::tie(r.start_ns, r.ns, r.ended_by); }
auto fields(Activity& r) {
  return std::tie(r.first_ns, r.last_ns, r.busy_ns, r.longest_gaps, r.first_row);
}
auto fields(Incident::Launches& r) { return std::tie(r.kernel, r.count); }
auto fields(Incident& r) {
  return std::tie(r.kind, r.stream, r.since_unix_ns, r.ended_unix_ns, r.error, r.last_finished,
                  r.first_pending, r.launches, r.queue, r.behind);
}
auto fields(ProcessStatus& r) {
  return std::tie(r.finished, r.at_unix_ns, r.timeline_dropped, r.warnings, r.calibrations,
                  r.overhead, r.activities, r.profiler_starts, r.paused, r.incidents, r.recovered);
}
auto fields(Device& r) {
  return std::tie(r.id, r.vendor, r.ordinal, r.name, r.uuid, r.architecture, r.multiprocessors,
                  r.memory_bytes, r.driver_version, r.simulated, r.corrections);
}
auto fields(Kernel& r) {
  return std::tie(r.id, r.kind, r.mangled, r.direction, r.source, r.destination);
}
auto fields(Resources& r) { return std::tie(r.registers, r.static_shared_bytes, r.local_bytes); }
auto fields(KernelResources& r) { return std::tie(r.kernel, r.device, r.resources, r.variant); }
auto fields(Range& r) { return std::tie(r.id, r.parent, r.domain, r.label); }
auto fields(Module& r) {
  return std::tie(r.id, r.path, r.build_id, r.size_bytes, r.modified_unix_ns);
}
auto fields(NativeFrame& r) { return std::tie(r.module, r.address); }
auto fields(PythonFrame& r) { return std::tie(r.id, r.file, r.function, r.line); }
auto fields(CallStack& r) {
  return std::tie(r.id, r.native, r.python, r.python_state, r.operators, r.autograd_node,
                  r.is_no_grad);
}
auto fields(CallSizes& r) { return std::tie(r.m, r.n, r.k, r.batch, r.flops, r.bytes, r.ranks); }
auto fields(LibraryCall& r) { return std::tie(r.id, r.function, r.type, r.sizes, r.is_folded); }
auto fields(Stream& r) { return std::tie(r.id, r.device, r.kind, r.driver_id, r.multiprocessors); }
auto fields(Shape& r) { return std::tie(r.grid, r.block, r.shared_bytes); }
auto fields(Row& r) {
  return std::tie(r.id, r.kernel, r.device, r.stream, r.shape, r.graph, r.range, r.stack, r.variant,
                  r.call, r.starts_call);
}
auto fields(FirstStack& r) { return std::tie(r.row, r.previous_row, r.depth, r.thread, r.stack); }
auto fields(Definitions& r) {
  return std::apply([&](auto... list) { return std::tie(r.*list...); }, Definitions::kLists);
}
auto fields(StoredBin& r) { return std::tie(r.index, r.weight); }
auto fields(Distribution& r) {
  return std::tie(r.count, r.min_ns, r.max_ns, r.weight, r.sum_ns, r.sum_squares, r.unseen_weight,
                  r.unseen_sum, r.unseen_squares, r.histogram.bins, r.unseen_ns, r.drawn,
                  r.drawn_max_ns);
}
auto fields(SampleMeans& r) {
  return std::tie(r.samples, r.weight, r.sum_ns, r.sum_squares, r.squared_weights);
}
auto fields(MeanAndMax& r) { return std::tie(r.weight, r.sum_ns, r.max_ns); }
auto fields(TimeSeries::Bucket& r) {
  return std::tie(r.start_s, r.span_s, r.launches, r.weight, r.sum_ns, r.timed, r.excluded,
                  r.bytes);
}
auto fields(RowTotals& r) {
  return std::tie(r.launches, r.untimed.counts, r.times, r.activity.buckets, r.raw_times, r.calls,
                  r.delays, r.load_ns, r.programmatic, r.sample_means, r.instrumented,
                  r.besides_kernels, r.whole_reason, r.bytes, r.methods, r.error_ns,
                  r.concurrent_ns, r.is_lower_bound, r.replays_before_update, r.before_sample,
                  r.since_sample.bins);
}
auto fields(TimelineBlock& r) {
  return std::tie(r.row, r.stream, r.thread_step, r.call_start_step, r.call, r.gap, r.duration,
                  r.correction, r.visits_step);
}
auto fields(CallBlock& r) {
  return std::tie(r.start_step, r.id, r.index, r.kind, r.duration, r.thread, r.stream, r.stack,
                  r.depth);
}
auto fields(CallTotal& r) { return std::tie(r.calls, r.total_ns, r.max_ns); }
auto fields(CallTotals& r) { return std::tie(r.by_kind); }

// Counting an unknown reason or kind as a known one would give wrong totals.
constexpr const char* kUnknownValue = "a newer gtime recorded it; upgrade gtime";
WorkKind last_of(WorkKind /*kind*/) { return WorkKind::memset; }
PythonState last_of(PythonState /*state*/) { return PythonState::unreadable; }
Incident::Kind last_of(Incident::Kind /*kind*/) { return Incident::Kind::abort; }
Incident::FirstPending last_of(Incident::FirstPending /*first_pending*/) {
  return Incident::FirstPending::waiting;
}
CallKind last_of(CallKind /*kind*/) { return CallKind::overhead; }
StreamKind last_of(StreamKind /*kind*/) { return StreamKind::per_thread; }

template <class T>
concept Struct = requires(T& value) {
  fields(value);
};
template <class T>
concept Map = requires {
  typename T::mapped_type;
};
template <class T>
concept Sequence = !std::is_same_v<T, std::string> && requires(T & value) {
  value.data();
};

template <class T>
void pack(msgpack::packer<msgpack::sbuffer>& out, const T& value) {
  if constexpr (Struct<T>) {
    const auto members = fields(const_cast<T&>(value));
    out.pack_array(std::tuple_size_v<decltype(members)>);
    std::apply([&](const auto&... member) { (pack(out, member), ...); }, members);
  } else if constexpr (Map<T>) {
    out.pack_map(static_cast<uint32_t>(value.size()));
    for (const auto& [key, mapped] : value) {
      pack(out, key);
      pack(out, mapped);
    }
  } else if constexpr (Sequence<T>) {
    out.pack_array(static_cast<uint32_t>(value.size()));
    for (const auto& item : value) pack(out, item);
  } else if constexpr (std::is_same_v<T, Histogram::Bin>) {
    pack(out, StoredBin{value.index(), value.weight()});
  } else if constexpr (std::is_same_v<T, SharedText>) {
    out.pack(value.text());
  } else if constexpr (std::is_enum_v<T>) {
    out.pack(static_cast<unsigned>(value));
  } else {
    out.pack(value);
  }
}

template <class T>
void unpack(Unpacker& in, T& value);

template <class Number>
void unpack_integer(Unpacker& in, Number& value) {
  const auto wide = std::is_signed_v<Number> ? static_cast<uint64_t>(in.integer()) : in.natural();
  value = static_cast<Number>(wide);
  if (static_cast<uint64_t>(value) != wide) throw BadFrame("a number is out of range");
}

template <class T>
void unpack_sequence(Unpacker& in, T& value) {
  const size_t size = in.array();
  if constexpr (requires { value.resize(0); }) {
    in.claim_memory(size * sizeof(typename T::value_type));
    value.resize(size);
  }
  for (size_t i = 0; i < size; ++i) {
    if (i < value.size()) {
      unpack(in, value[i]);
    } else if (in.natural() != 0) {
      throw NewerFormat(kUnknownValue);
    }
  }
}

// `is_wanted` is given the address of each field.
template <class T, class IsWanted>
void unpack_struct(Unpacker& in, T& value, const IsWanted& is_wanted) {
  size_t left = in.array();
  const auto take = [&](auto& member) {
    if (left == 0) return;
    --left;
    is_wanted(&member) ? unpack(in, member) : in.skip();
  };
  std::apply([&](auto&... member) { (take(member), ...); }, fields(value));
  for (; left > 0; --left) in.skip();
}

template <class T>
void unpack(Unpacker& in, T& value) {
  if constexpr (Struct<T>) {
    unpack_struct(in, value, [](const void* /*field*/) { return true; });
  } else if constexpr (Map<T>) {
    for (size_t left = in.map(); left > 0; --left) {
      in.claim_memory(sizeof(typename T::value_type));
      typename T::key_type key{};
      unpack(in, key);
      unpack(in, value[key]);
    }
  } else if constexpr (Sequence<T>) {
    unpack_sequence(in, value);
  } else if constexpr (std::is_enum_v<T>) {
    std::underlying_type_t<T> number = 0;
    unpack(in, number);
    value = static_cast<T>(number);
    if (value > last_of(value)) throw NewerFormat(kUnknownValue);
  } else if constexpr (std::is_same_v<T, Histogram::Bin>) {
    StoredBin bin;
    unpack(in, bin);
    value = {bin.index, bin.weight};
  } else if constexpr (std::is_same_v<T, bool>) {
    value = in.boolean();
  } else if constexpr (std::is_integral_v<T>) {
    unpack_integer(in, value);
  } else if constexpr (std::is_floating_point_v<T>) {
    value = static_cast<T>(in.real());
  } else {
    value = std::string(in.text());
  }
}

FrameKind frame_kind(const RunInfo& /*record*/) { return FrameKind::run; }
FrameKind frame_kind(const RunEnd& /*record*/) { return FrameKind::run_end; }
FrameKind frame_kind(const MissingProcess& /*record*/) { return FrameKind::missing_process; }
FrameKind frame_kind(const PauseChange& /*record*/) { return FrameKind::pause_change; }
FrameKind frame_kind(const RankSlot& /*record*/) { return FrameKind::slot; }
FrameKind frame_kind(const Heartbeat& /*record*/) { return FrameKind::heartbeat; }
FrameKind frame_kind(const ProcessInfo& /*record*/) { return FrameKind::process; }
FrameKind frame_kind(const ProcessStatus& /*record*/) { return FrameKind::status; }
FrameKind frame_kind(const CallTotals& /*record*/) { return FrameKind::call_totals; }

template <class T>
void append_packed(std::string& bytes, FrameKind kind, const T& record) {
  msgpack::sbuffer buffer;
  msgpack::packer packer(buffer);
  pack(packer, record);
  append_frame(bytes, kind, {buffer.data(), buffer.size()});
}

template <class Item>
void append_definitions(std::string& bytes, const Definitions& all,
                        std::vector<Item> Definitions::*list) {
  const std::span<const Item> items = all.*list;
  for (size_t first = 0; first < items.size(); first += kItemsPerFrame) {
    const auto some = items.subspan(first, std::min(kItemsPerFrame, items.size() - first));
    Definitions part;
    (part.*list).assign(some.begin(), some.end());
    append_packed(bytes, FrameKind::definitions, part);
  }
}

// A record is damaged if its times are so far out that their differences could overflow.
void check_monotonic_time(int64_t ns) {
  constexpr int64_t kFarthestNs = int64_t{1} << 61;
  if (ns < -kFarthestNs || ns > kFarthestNs) throw BadFrame("a time is out of range");
}

void check_unix_time(int64_t ns) {
  constexpr int64_t kYear2116Ns = int64_t{1} << 62;
  if (ns < 0 || ns > kYear2116Ns) throw BadFrame("a date is out of range");
}

template <class Record>
void check_times(const Record& /*record*/) {}
void check_times(const RunInfo& info) { check_unix_time(info.started_unix_ns); }
void check_times(const RunEnd& end) { check_unix_time(end.ended_unix_ns); }

void check_times(const ProcessInfo& info) {
  check_unix_time(info.started_unix_ns);
  check_monotonic_time(info.started_monotonic_ns);
}

void check_times(const ProcessStatus& status) {
  check_unix_time(status.at_unix_ns);
  for (const auto& [device, activity] : status.activities) {
    check_monotonic_time(activity.first_ns);
    check_monotonic_time(activity.last_ns);
    for (const Gap& gap : activity.longest_gaps) check_monotonic_time(gap.start_ns);
  }
}

// Wraps rather than overflows, whatever a file holds.
int64_t plus(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
}

}  // namespace

void append_record(std::string& bytes, const SmallRecord& record) {
  std::visit([&](const auto& held) { append_packed(bytes, frame_kind(held), held); }, record);
}

void append_record(std::string& bytes, const Definitions& definitions) {
  Definitions::for_each_list([&](auto list) { append_definitions(bytes, definitions, list); });
}

void append_record(std::string& bytes, const GpuHistory& history) {
  append_packed(bytes, FrameKind::gpu_history, history);
}

void append_record(std::string& bytes, const TotalsByRow& totals) {
  for (auto next = totals.begin(); next != totals.end();) {
    const auto first = next;
    std::ranges::advance(next, kItemsPerFrame, totals.end());
    append_packed(bytes, FrameKind::totals, TotalsByRow(first, next));
  }
}

void append_record(std::string& bytes, std::span<const TimelineEntry> entries) {
  TimelineBlock block;
  TimelineEntry previous;
  for (const TimelineEntry& entry : entries) {
    block.row.push_back(entry.row);
    block.stream.push_back(entry.stream);
    block.thread_step.push_back(entry.thread - previous.thread);
    block.call_start_step.push_back(entry.call_start_ns - previous.call_start_ns);
    block.call.push_back(entry.call_ns);
    block.gap.push_back(entry.start_ns - previous.start_ns - previous.duration_ns);
    block.duration.push_back(entry.duration_ns);
    block.correction.push_back(entry.raw_ns - entry.duration_ns);
    block.visits_step.push_back(int64_t{entry.range_visits} - previous.range_visits);
    previous = entry;
  }
  append_packed(bytes, FrameKind::timeline, block);
}

void append_record(std::string& bytes, std::span<const HostCall> calls) {
  CallBlock block;
  HostCall previous;
  for (const HostCall& call : calls) {
    if (call != HostCall{call.start_ns, 0, previous.thread, call.id, previous.stream, 0,
                         CallKind::launch, call.depth}) {
      block.index.push_back(static_cast<uint32_t>(block.id.size()));
      block.kind.push_back(call.kind);
      block.duration.push_back(call.duration_ns);
      block.thread.push_back(call.thread);
      block.stream.push_back(call.stream);
      block.stack.push_back(call.stack);
    }
    block.start_step.push_back(call.start_ns - previous.start_ns);
    block.id.push_back(call.id);
    block.depth.push_back(call.depth);
    previous = call;
  }
  append_packed(bytes, FrameKind::calls, block);
}

template <class Record>
Record decode(std::string_view payload) {
  Unpacker in(payload);
  Record record;
  unpack(in, record);
  check_times(record);
  return record;
}

// Most of a large run's bytes are here.
[[gnu::flatten]] TotalsByRow decode_totals(std::string_view payload, TotalsDetail detail) {
  Unpacker in(payload);
  TotalsByRow totals;
  for (size_t left = in.map(); left > 0; --left) {
    in.claim_memory(sizeof(RowTotals));
    uint32_t id = 0;
    unpack(in, id);
    RowTotals& row = totals[id];
    unpack_struct(in, row, [&](const void* field) {
      return (field != &row.activity.buckets || detail.activity) &&
             (field != &row.raw_times || detail.raw);
    });
  }
  return totals;
}

template RunInfo decode(std::string_view);
template RunEnd decode(std::string_view);
template GpuHistory decode(std::string_view);
template MissingProcess decode(std::string_view);
template ProcessInfo decode(std::string_view);
template Definitions decode(std::string_view);
template PauseChange decode(std::string_view);
template RankSlot decode(std::string_view);
template Heartbeat decode(std::string_view);
template ProcessStatus decode(std::string_view);
template CallTotals decode(std::string_view);

std::vector<TimelineEntry> decode_timeline(std::string_view payload) {
  auto block = decode<TimelineBlock>(payload);
  const auto same_length = [&](const auto&... column) {
    return ((column.size() == block.row.size()) && ...);
  };
  if (!std::apply(same_length, fields(block))) throw BadFrame("uneven timeline columns");
  std::vector<TimelineEntry> entries;
  entries.reserve(block.row.size());
  TimelineEntry entry;
  for (size_t i = 0; i < block.row.size(); ++i) {
    entry = {.row = static_cast<uint32_t>(block.row[i]),
             .stream = static_cast<uint32_t>(block.stream[i]),
             .thread = static_cast<int32_t>(plus(entry.thread, block.thread_step[i])),
             .call_start_ns = plus(entry.call_start_ns, block.call_start_step[i]),
             .call_ns = block.call[i],
             .start_ns = plus(plus(entry.start_ns, entry.duration_ns), block.gap[i]),
             .duration_ns = block.duration[i],
             .raw_ns = plus(block.duration[i], block.correction[i]),
             .range_visits = static_cast<uint32_t>(plus(entry.range_visits, block.visits_step[i]))};
    entries.push_back(entry);
  }
  return entries;
}

std::vector<HostCall> decode_calls(std::string_view payload) {
  const auto block = decode<CallBlock>(payload);
  const auto same_length = [&](const auto&... column) {
    return ((column.size() == block.index.size()) && ...);
  };
  if (block.id.size() != block.start_step.size() ||
      !same_length(block.kind, block.duration, block.thread, block.stream, block.stack))
    throw BadFrame("uneven call columns");
  std::vector<HostCall> calls;
  calls.reserve(block.id.size());
  HostCall call;
  for (size_t i = 0, other = 0; i < block.id.size(); ++i) {
    call = {plus(call.start_ns, block.start_step[i]), 0, call.thread, block.id[i], call.stream};
    if (other < block.index.size() && block.index[other] == i) {
      call = {call.start_ns,       block.duration[other], block.thread[other], call.id,
              block.stream[other], block.stack[other],    block.kind[other]};
      ++other;
    }
    if (i < block.depth.size()) call.depth = block.depth[i];
    check_monotonic_time(call.start_ns);
    check_monotonic_time(call.duration_ns);
    calls.push_back(call);
  }
  return calls;
}

}  // namespace gtime
