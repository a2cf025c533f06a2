// The tables and columns are a promise: see docs/reference/sqlite.md.

#include <cmath>

#include "analysis/summary/waits.hpp"
#include "export/formats/database.hpp"
#include "export/timeline.hpp"
#include "export/writer.hpp"
#include "report/findings.hpp"
#include "report/json.hpp"
#include "report/labels.hpp"

namespace gtime {
namespace {

// A failed export is thrown away whole, so it needs no journal.
constexpr const char* kSqlSchema = R"(
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
PRAGMA user_version = 1;
BEGIN;
CREATE TABLE run (id TEXT, gtime_version TEXT, command TEXT, started_unix_ns INTEGER,
  wall_ns INTEGER, complete INTEGER, simulated INTEGER);
CREATE TABLE caveats (text TEXT);
CREATE TABLE processes (id INTEGER PRIMARY KEY, host TEXT, pid INTEGER, rank INTEGER, command TEXT);
CREATE TABLE devices (process_id INTEGER REFERENCES processes, device INTEGER, uuid TEXT, name TEXT,
  vendor TEXT, multiprocessors INTEGER, driver_version TEXT);
CREATE TABLE kernels (id INTEGER PRIMARY KEY, name TEXT, mangled TEXT, kind TEXT, launches INTEGER,
  timed INTEGER, total_ns INTEGER, estimated INTEGER, lower_bound INTEGER, total_ci95_ns INTEGER,
  mean_ns INTEGER, median_ns INTEGER, p99_ns INTEGER, min_ns INTEGER, max_ns INTEGER,
  stddev_ns INTEGER, bytes INTEGER, reading_error_ns INTEGER, concurrent_ns INTEGER,
  launches_lower_bound INTEGER);
CREATE TABLE streams (process_id INTEGER REFERENCES processes, stream INTEGER, multiprocessors INTEGER);
CREATE TABLE ranges (id INTEGER PRIMARY KEY, parent_id INTEGER REFERENCES ranges, label TEXT, path TEXT);
CREATE TABLE variants (id INTEGER PRIMARY KEY, kernel_id INTEGER REFERENCES kernels,
  process_id INTEGER REFERENCES processes, device INTEGER, grid_x INTEGER, grid_y INTEGER,
  grid_z INTEGER, block_x INTEGER, block_y INTEGER, block_z INTEGER, shared_bytes INTEGER,
  registers INTEGER, mean_bytes INTEGER, graph TEXT, holds_kernels INTEGER,
  range_id INTEGER REFERENCES ranges, site TEXT, op TEXT, module TEXT, size TEXT);
CREATE TABLE ops (op TEXT, launches INTEGER, total_ns INTEGER, flops REAL, tflop_per_s REAL,
  peak_share REAL);
CREATE TABLE modules (path TEXT, launches INTEGER, total_ns INTEGER, flops REAL, tflop_per_s REAL,
  peak_share REAL);
CREATE TABLE library_calls (op TEXT, autograd_node TEXT, function TEXT, type TEXT, m INTEGER,
  n INTEGER, k INTEGER, batch INTEGER, bytes INTEGER, ranks INTEGER, calls INTEGER,
  total_ns INTEGER, flops REAL, tflop_per_s REAL, peak_share REAL, algorithm_gb_per_s REAL,
  bus_gb_per_s REAL, exposed_share REAL);
CREATE TABLE events (id INTEGER PRIMARY KEY, variant_id INTEGER REFERENCES variants, stream INTEGER,
  thread INTEGER, call_start_ns INTEGER, call_ns INTEGER, start_ns INTEGER, duration_ns INTEGER,
  raw_ns INTEGER);
CREATE TABLE steps (process_id INTEGER REFERENCES processes, step INTEGER, start_ns INTEGER,
  duration_ns INTEGER, call_start_ns INTEGER, call_end_ns INTEGER, launches INTEGER, slow INTEGER);
CREATE TABLE findings (kind TEXT, text TEXT, advice TEXT, at_stake_ns INTEGER, share REAL, site TEXT,
  op TEXT);
CREATE TABLE waits (call TEXT, site TEXT, calls INTEGER, total_ns INTEGER, max_ns INTEGER);
CREATE VIEW launches AS
  SELECT events.id, name, kind, start_ns, duration_ns, start_ns + duration_ns AS end_ns, raw_ns,
    call_start_ns, call_ns, process_id, rank, device, stream, thread, grid_x, grid_y, grid_z, block_x,
    block_y, block_z, shared_bytes, registers, mean_bytes, graph, holds_kernels, path AS range_path,
    site, kernel_id, op, module, size
  FROM events
  JOIN variants ON variants.id = variant_id
  JOIN kernels ON kernels.id = kernel_id
  JOIN processes ON processes.id = process_id
  LEFT JOIN ranges ON ranges.id = range_id;
)";

template <class Value>
std::optional<Value> only_if(bool is_known, Value value) {
  return is_known ? std::optional(std::move(value)) : std::nullopt;
}

std::optional<int64_t> rounded(std::optional<double> ns) {
  return only_if<int64_t>(ns.has_value(), std::llround(ns.value_or(0)));
}

std::optional<std::string> text_value(std::string_view text) {
  return only_if(!text.empty(), clean_text(text));
}

size_t process_id(const Run& run, const Process& process) {
  return &process - run.processes.data() + 1;
}

void insert_run(Database& database, const Run& run) {
  Database::Table(database, "run")
      .insert(clean_text(run.info.id), clean_text(run.info.gtime_version),
              command_text(run.info.command), run.info.started_unix_ns, run.wall_ns, run.complete,
              is_simulated(run));
  Database::Table processes(database, "processes");
  Database::Table devices(database, "devices");
  Database::Table streams(database, "streams");
  for (const Process& process : run.processes) {
    const ProcessInfo& info = process.info;
    processes.insert(process_id(run, process), clean_text(info.identity.host), info.identity.pid,
                     only_if(info.rank >= 0, info.rank), command_text(info.command));
    for (const auto& [id, device] : process.record.devices) {
      devices.insert(process_id(run, process), device.ordinal, clean_text(device.uuid),
                     clean_text(device.name), clean_text(device.vendor), device.multiprocessors,
                     clean_text(device.driver_version));
    }
    for (const auto& [id, stream] : process.record.streams) {
      streams.insert(process_id(run, process), id,
                     only_if(stream.multiprocessors != 0, stream.multiprocessors));
    }
  }
}

void insert_kernels(Database& database, const Summary& summary, const Variants& variants) {
  std::map<KernelKey, const ReportLine*> lines;
  for (const std::vector<ReportLine>* some : {&summary.lines, &summary.transfers}) {
    for (const ReportLine& line : *some) lines[{line.kind, line.mangled}] = &line;
  }
  Database::Table kernels(database, "kernels");
  size_t id = 0;
  for (const VariantName& name : variants.names) {
    // A row whose totals make no sense can be missing from the summary.
    const ReportLine none{.mangled = std::string(name.key.second), .kind = name.key.first};
    const ReportLine& line = lines.contains(name.key) ? *lines[name.key] : none;
    const Times times = line.times.value_or(Times());
    const bool has_times = line.times.has_value();
    kernels.insert(++id, name.text, clean_text(line.mangled), kind_key(line.kind),
                   line.counts.launches, line.counts.timed,
                   rounded(only_if(has_times, times.total_ns)), times.estimated,
                   times.is_lower_bound, rounded(times.total_ci95_ns),
                   rounded(only_if(has_times, times.mean_ns)), rounded(times.median_ns),
                   rounded(times.p99_ns), rounded(times.min_ns), rounded(times.max_ns),
                   rounded(times.stddev_ns), only_if(is_transfer(line.kind), line.bytes),
                   rounded(only_if(has_times, times.reading_error_ns)),
                   rounded(only_if(has_times, times.concurrent_ns)), line.counts.is_lower_bound);
  }
}

void insert_ranges(Database& database, const Variants& variants) {
  Database::Table ranges(database, "ranges");
  for (size_t at = 0; at < variants.origins.size(); ++at) {
    const OriginNode& origin = variants.origins[at];
    if (origin.kind != OriginNode::Kind::range) continue;
    ranges.insert(
        at + 1, only_if(origin.parent.has_value(), origin.parent.value_or(0) + 1),
        variants.labels[at],
        clean_text(joined(origin_path(variants.origins, at, OriginNode::Kind::range), "/")));
  }
}

void insert_variants(Database& database, const Run& run, const Variants& variants) {
  Database::Table table(database, "variants");
  for (const Variant& variant : variants.all) {
    const RunRow& row = *variant.row;
    const auto size = [&](uint32_t value) { return only_if(variant.has_grid(), value); };
    const auto& [grid, block, shared_bytes] = row.shape;
    const Resources resources = variant.resources.value_or(Resources());
    table.insert(variant.index + 1, variant.name + 1, process_id(run, *row.process),
                 row.device != nullptr ? std::optional(row.device->ordinal) : std::nullopt,
                 size(grid[0]), size(grid[1]), size(grid[2]), size(block[0]), size(block[1]),
                 size(block[2]), size(shared_bytes + resources.static_shared_bytes),
                 only_if(variant.resources.has_value(), resources.registers),
                 only_if(row.is_transfer(), variant.mean_bytes()), text_value(variant.graph),
                 variant.holds_kernels,
                 variant.ranges.empty() ? std::nullopt : std::optional(variant.ranges.back() + 1),
                 text_value(variant.site), text_value(variant.op), text_value(variant.module),
                 text_value(variant.size));
  }
}

void insert_call(Database::Table& table, const std::vector<OriginNode>& origins, size_t at) {
  const auto label = [&](OriginNode::Kind kind) {
    const OriginNode* node = origin_above(origins, at, kind);
    return text_value(node != nullptr ? node->label : "");
  };
  const auto known = [](uint64_t size) { return only_if(size != 0, size); };
  const auto& [id, function, type, sizes, is_folded] = *origins[at].call;
  const ReportLine& line = origins[at].kernels;
  const Work& work = line.work;
  table.insert(label(OriginNode::Kind::op), label(OriginNode::Kind::autograd_node),
               clean_text(function), text_value(type), known(sizes.m), known(sizes.n),
               known(sizes.k), known(sizes.batch), known(sizes.bytes), known(sizes.ranks),
               rounded(std::optional(work.calls)),
               rounded(only_if(line.times.has_value(), line.total_ns())),
               only_if(work.flops > 0, work.flops), work.tflop_per_s(), work.peak_share(),
               work.algorithm_gb_per_s(), work.bus_gb_per_s(), work.exposed_share());
}

// Into `ops` or `modules`, and the operators' sizes into `library_calls`.
void insert_origins(Database& database, const Run& run, Dimension dimension) {
  const bool is_op = dimension == Dimension::op;
  const OriginNode::Kind kind = is_op ? OriginNode::Kind::op : OriginNode::Kind::module;
  const std::vector<OriginNode> origins = summarize_origins(run, {dimension});
  Database::Table table(database, is_op ? "ops" : "modules");
  Database::Table calls(database, "library_calls");
  for (size_t at = 0; at < origins.size(); ++at) {
    const ReportLine& line = origins[at].kernels;
    if (!line.has_rows) continue;
    if (origins[at].call != nullptr) insert_call(calls, origins, at);
    if (origins[at].kind != kind) continue;
    table.insert(
        text_value(is_op ? origins[at].label : joined(origin_path(origins, at, kind), "/")),
        line.counts.launches, rounded(only_if(line.times.has_value(), line.total_ns())),
        only_if(line.work.flops > 0, line.work.flops), line.work.tflop_per_s(),
        line.work.peak_share());
  }
}

void insert_steps(Database& database, const ExportJob& job) {
  Database::Table steps(database, "steps");
  for (const Process& process : job.run.processes) {
    for (const auto& [number, time, step] : step_slices(job, process)) {
      steps.insert(process_id(job.run, process), number, time.from_ns, time.ns(),
                   job.run_ns(process, step->calls.start_ns),
                   job.run_ns(process, step->calls.end_ns), step->launches, step->is_slow);
    }
  }
}

std::optional<std::string> site_value(const CallSite& site) {
  return only_if(site != CallSite(), clean_text(site_text(site)));
}

void insert_findings(Database& database, const Summary& summary) {
  Database::Table findings(database, "findings");
  for (const Finding& finding : summary.findings) {
    findings.insert(kind_key(finding), clean_text(finding_text(finding)),
                    clean_text(advice_text(finding)), rounded(std::optional(finding.at_stake_ns)),
                    finding.share, site_value(finding.site), text_value(finding.op));
  }
}

void insert_waits(Database& database, const Run& run) {
  Database::Table waits(database, "waits");
  for (const auto& [kind, site, total] : wait_lines(run))
    waits.insert(key_of(kind), site_value(site), total.calls, total.total_ns, total.max_ns);
}

class EventInserter : public TimelineSink {
 public:
  explicit EventInserter(Database& database) : events_(database, "events") {}

  void add_work(const Track& /*track*/, const TimedLaunch& launch, uint64_t /*call*/,
                bool /*is_first_of_call*/) override {
    events_.insert(++count_, launch.variant->index + 1, only_if(launch.stream != 0, launch.stream),
                   launch.thread, launch.call_start_ns, launch.call_ns, launch.start_ns,
                   launch.duration_ns, launch.raw_ns);
  }

 private:
  Database::Table events_;
  uint64_t count_ = 0;
};

}  // namespace

void export_sqlite(ExportJob& job, const Destination& destination) {
  if (!destination.is_file() || destination.wants_gzip())
    throw std::runtime_error("a database needs a plain file; name one with -o");
  // NFS reports a failed write on closing. SQLite does not check that, and this does.
  Writer open_file(destination);
  Database database(destination);
  database.execute(kSqlSchema);
  const Variants variants(job.run);
  insert_run(database, job.run);
  insert_kernels(database, job.summary, variants);
  insert_ranges(database, variants);
  insert_variants(database, job.run, variants);
  insert_origins(database, job.run, Dimension::op);
  insert_origins(database, job.run, Dimension::module);
  insert_steps(database, job);
  insert_findings(database, job.summary);
  insert_waits(database, job.run);
  EventInserter events(database);
  walk_timeline(job, variants, events, TimelineExtras::none);
  Database::Table caveats(database, "caveats");
  for (const std::string& caveat : job.caveats) caveats.insert(caveat);
  database.execute("COMMIT");
  open_file.finish();
}

}  // namespace gtime
