// Writes a made-up run of any length, for measuring its readers.

#include <fmt/format.h>

#include <random>

#include "made_up.hpp"
#include "record/folder/claim.hpp"
#include "record/folder/timeline_writer.hpp"
#include "record/folder/totals_writer.hpp"

namespace gtime {
namespace {

constexpr uint32_t kStreams = 4;
constexpr uint32_t kShapes = 4;
constexpr uint32_t kPhases = 3;
constexpr int64_t kStartUnixNs = 1'700'000'000'000'000'000;
constexpr size_t kEntriesAtOnce = 1 << 16;

// A step launches each row once, in order.
Definitions definitions_of(uint32_t kernels) {
  Definitions made{
      .devices = {{.id = 1,
                   .vendor = kCudaVendor,
                   .name = "Made-up GPU",
                   .multiprocessors = 132,
                   .simulated = true}},
      .ranges = {
          {1, 0, "", "step"}, {2, 1, "", "forward"}, {3, 1, "", "backward"}, {4, 1, "", "update"}}};
  for (uint32_t id = 1; id <= kStreams; ++id) made.streams.push_back({id, 1});
  for (uint32_t id = 1; id <= kernels; ++id)
    made.kernels.push_back({id, WorkKind::kernel, kernel_name(id)});
  for (uint32_t at = 0; at < kernels * kShapes; ++at) {
    made.rows.push_back({.id = at + 1,
                         .kernel = at % kernels + 1,
                         .device = 1,
                         .stream = at % kStreams + 1,
                         .shape = {{256 * (at / kernels + 1), 1, 1}, {128, 1, 1}},
                         .range = 2 + at * kPhases / (kernels * kShapes)});
  }
  return made;
}

void write_run(const std::filesystem::path& folder, uint64_t launches, uint32_t kernels) {
  const RunInfo info{"large", GTIME_VERSION, {"large_run"}, kStartUnixNs};
  if (is_refusal(claim_run_folder(folder, info, true)))
    throw std::runtime_error("the folder is in use");
  TotalsWriter::Update update{.info = ProcessInfo{.run_id = info.id,
                                                  .identity = {"host", "", 100},
                                                  .command = info.command,
                                                  .started_unix_ns = kStartUnixNs},
                              .definitions = definitions_of(kernels)};
  const std::vector<Row>& rows = update.definitions.rows;
  TimelineWriter timeline(folder, "large", uint64_t{1} << 40);
  std::mt19937 random(1);
  std::lognormal_distribution<double> spread(0, 0.1);
  std::vector<TimelineEntry> entries;
  std::array<int64_t, kStreams + 1> free_at_ns{};
  RangeVisits visits;
  int64_t now_ns = 0;
  for (uint64_t launch = 0; launch < launches; ++launch) {
    const Row& row = rows[launch % rows.size()];
    if (row.id == 1) visits.count(0);
    const auto call_ns = static_cast<int64_t>(5'000 * spread(random));
    const auto ns = static_cast<int64_t>(
        (2'000 + 100'000.0 / row.kernel * row.shape.grid[0] / 256) * spread(random));
    const int64_t start_ns = std::max(now_ns + call_ns, free_at_ns[row.stream] + 3'000);
    entries.push_back(
        {row.id, row.stream, 100, now_ns, call_ns, start_ns, ns, ns + 3'000, visits.bits});
    free_at_ns[row.stream] = start_ns + ns;
    now_ns += 2 * call_ns;
    RowTotals& totals = update.totals[row.id];
    ++totals.launches;
    totals.times.add(ns);
    totals.raw_times.add(ns + 3'000);
    if (entries.size() < kEntriesAtOnce && launch + 1 < launches) continue;
    std::span<const TimelineEntry> unwritten = entries;
    timeline.write(unwritten);
    entries.clear();
  }
  update.status = {.finished = true, .at_unix_ns = kStartUnixNs + now_ns};
  TotalsWriter(folder / fmt::format("large{}", kTotalsSuffix)).write(update);
}

}  // namespace
}  // namespace gtime

int main(int argc, char** argv) try {
  if (argc != 4) {
    std::fputs("usage: large_run FOLDER LAUNCHES KERNELS\n", stderr);
    return 2;
  }
  gtime::write_run(argv[1], std::stoull(argv[2]), static_cast<uint32_t>(std::stoul(argv[3])));
} catch (const std::exception& error) {
  std::fprintf(stderr, "large_run: %s\n", error.what());
  return 1;
}
