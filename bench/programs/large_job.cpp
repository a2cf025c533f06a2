// Writes the made-up run of a job of any size, for measuring its readers. Each rank has launched
// each kernel 20 times a second for over an hour, and timed one of those; the times spread by 3%.
// The middle rank is 20% slower.
// With WRITES, each file is as a live one: a snapshot, and so many later writes to every row.

#include <random>

#include "made_up.hpp"
#include "record/folder/claim.hpp"
#include "record/folder/totals_writer.hpp"

namespace gtime {
namespace {

constexpr int32_t kRanksPerHost = 8;
constexpr uint64_t kStartS = 1'700'000'000;
constexpr uint64_t kSeconds = 4096;
constexpr uint32_t kLaunchesPerSecond = 20;
constexpr int64_t kSecondNs = 1'000'000'000;

// The kernels keep the GPU busy for half of the time.
TotalsByRow totals_of(uint32_t kernels, double slowness, uint64_t from_s, uint64_t to_s) {
  std::mt19937 random(1);
  std::lognormal_distribution<double> spread(0, 0.03);
  TotalsByRow totals;
  for (uint32_t id = 1; id <= kernels; ++id) {
    RowTotals& row = totals[id];
    const double usual_ns =
        slowness * kSecondNs * id / kernels / (kernels + 1) / kLaunchesPerSecond;
    for (uint64_t second = from_s; second < to_s; ++second) {
      const auto ns = static_cast<uint64_t>(usual_ns * spread(random));
      row.launches += kLaunchesPerSecond;
      row.untimed[Reason::sampled_out] += kLaunchesPerSecond - 1;
      row.times.add(ns, kLaunchesPerSecond);
      row.raw_times.add(ns + 3'000, kLaunchesPerSecond);
      row.calls.add(5'000, kLaunchesPerSecond);
      row.delays.add(20'000, kLaunchesPerSecond);
      row.activity.add({kStartS + second, 1, kLaunchesPerSecond, kLaunchesPerSecond,
                        ns * kLaunchesPerSecond, 1});
    }
    row.activity.coarsen(kStartS + to_s);
  }
  return totals;
}

Definitions definitions_of(uint32_t kernels, int32_t rank) {
  Definitions made{.devices = {{.id = 1,
                                .vendor = kCudaVendor,
                                .name = "Made-up GPU",
                                .uuid = fmt::format("GPU-{:08}", rank),
                                .multiprocessors = 132,
                                .simulated = true}},
                   .streams = {{1, 1}}};
  for (uint32_t id = 1; id <= kernels; ++id) {
    made.kernels.push_back({id, WorkKind::kernel, kernel_name(id)});
    made.rows.push_back({id, id, 1, 1, {{1024, 1, 1}, {128, 1, 1}}});
    made.resources.push_back({id, 1, {32}});
  }
  return made;
}

void write_job(const std::filesystem::path& folder, int32_t ranks, uint32_t kernels,
               uint64_t writes) {
  const RunInfo run{"job", GTIME_VERSION, {"large_job"}, kStartS * kSecondNs};
  if (is_refusal(claim_run_folder(folder, run, true)))
    throw std::runtime_error("the folder is in use");
  const std::array totals = {totals_of(kernels, 1, 0, kSeconds),
                             totals_of(kernels, 1.2, 0, kSeconds)};
  for (int32_t rank = 0; rank < ranks; ++rank) {
    const bool is_slow = rank == ranks / 2;
    const ProcessInfo info{
        .run_id = run.id,
        .identity = {fmt::format("node{}", rank / kRanksPerHost), "", 100 + rank},
        .command = run.command,
        .rank = rank,
        .started_unix_ns = run.started_unix_ns,
        .job_size = ranks};
    const auto status_at = [](uint64_t second) {
      const auto ns = static_cast<int64_t>(second) * kSecondNs;
      return ProcessStatus{.finished = true,
                           .at_unix_ns = static_cast<int64_t>(kStartS) * kSecondNs + ns,
                           .activities = {{1, {.last_ns = ns, .busy_ns = ns / 2, .first_row = 1}}}};
    };
    TotalsWriter writer(folder / (process_file_stem(info.identity) + std::string(kTotalsSuffix)));
    writer.write(
        {info, definitions_of(kernels, rank), totals.at(is_slow ? 1 : 0), status_at(kSeconds)});
    for (uint64_t second = kSeconds; second < kSeconds + writes; ++second)
      writer.write({.totals = totals_of(kernels, is_slow ? 1.2 : 1, second, second + 1),
                    .status = status_at(second + 1)});
  }
}

}  // namespace
}  // namespace gtime

int main(int argc, char** argv) try {
  if (argc != 4 && argc != 5) {
    std::fputs("usage: large_job FOLDER RANKS KERNELS [WRITES]\n", stderr);
    return 2;
  }
  gtime::write_job(argv[1], std::stoi(argv[2]), static_cast<uint32_t>(std::stoul(argv[3])),
                   argc == 5 ? std::stoull(argv[4]) : 0);
} catch (const std::exception& error) {
  std::fprintf(stderr, "large_job: %s\n", error.what());
  return 1;
}
