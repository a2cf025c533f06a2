#include "analysis/load/gpu_metrics.hpp"

#include <gtest/gtest.h>

#include "os/files.hpp"
#include "os/host.hpp"
#include "record/folder/gpu_metrics_file.hpp"
#include "report/gpu_metrics.hpp"

namespace gtime {
namespace {

constexpr int64_t kPollNs = 1'000'000'000;
constexpr int64_t kFirstPollUnixNs = 1'700'000'000 * kPollNs;

int64_t unix_ns_at(int64_t second) { return kFirstPollUnixNs + second * kPollNs; }

// 100 W, with the energy read at every fifth poll.
GpuSample poll_at(int64_t second, float clock_mhz = 1000) {
  return {.from_unix_ns = unix_ns_at(second),
          .to_unix_ns = unix_ns_at(second + 1),
          .sm_clock_mhz = clock_mhz,
          .power_w = 100,
          .energy_j = second % 5 == 4 ? 500 : kNotRead};
}

// Each GPU has ten polls, of which the last five are at twice the clock.
Run run_with_polled_gpus(int count) {
  Run run;
  Process& process = run.processes.emplace_back();
  process.info.identity.host = "host";
  for (int index = 0; index < count; ++index) {
    const std::string uuid = "GPU-" + std::to_string(index);
    process.record.devices[index + 1] = {.ordinal = index, .uuid = uuid};
    GpuHistory& history = run.gpu_histories.emplace_back(GpuHistory{"host", uuid});
    const auto clock_mhz = static_cast<float>(1000 - 100 * index);
    for (int second = 0; second < 10; ++second)
      history.samples.push_back(poll_at(second, second < 5 ? clock_mhz : 2 * clock_mhz));
  }
  return run;
}

TEST(GpuMetrics, APeriodTakesItsShareOfEachSampleAndOfTheEnergy) {
  const auto run = run_with_polled_gpus(1);
  const Gpu gpu = gpus_of(run).front();
  const auto metrics = gpu_metrics(run, gpu, {unix_ns_at(4) + kPollNs / 2, unix_ns_at(7)});
  ASSERT_TRUE(metrics);
  EXPECT_EQ(metrics->mean_sm_clock_mhz, 1800);
  EXPECT_EQ(metrics->energy_j, 250);
  EXPECT_FALSE(metrics->peak_temperature_c || metrics->throttling || metrics->others);
  EXPECT_FALSE(gpu_metrics(run, gpu, {unix_ns_at(10), unix_ns_at(20)}));
}

TEST(GpuMetrics, AReportKeepsToTheLastPeriod) {
  auto run = run_with_polled_gpus(1);
  EXPECT_EQ(gpu_metrics_texts(run), std::vector<std::string>{"1,500 MHz, 100 W, 1.00 kJ"});
  run.last = {unix_ns_at(8), unix_ns_at(10)};
  EXPECT_EQ(gpu_metrics_texts(run), std::vector<std::string>{"2,000 MHz, 100 W, 200 J"});
  EXPECT_EQ(gpu_metrics_json(run, gpus_of(run).front()).at("polls"), 2);
}

TEST(GpuMetrics, OfManyGpusTheFooterShowsTheSlowest) {
  EXPECT_EQ(gpu_metrics_texts(run_with_polled_gpus(8)),
            (std::vector<std::string>{"GPU 7: 450 MHz, 100 W, 1.00 kJ",
                                      "that is the lowest clock of 8 GPUs, which used 8.00 kJ"}));
}

TEST(GpuMetrics, MergingKeepsTheTotalsThePeaksAndTheLatestSamples) {
  constexpr int kPolls = 100'000;
  std::vector<GpuSample> samples;
  for (int second = 0; second < kPolls; ++second) {
    samples.push_back(poll_at(second, second < kPolls / 2 ? 1000 : 2000));
    samples.back().temperature_c = second == 1234 ? 90 : 50;
    if (samples.size() > 512) coarsen(samples, 384);
  }
  const GpuSample all = merged(samples);
  EXPECT_EQ(all.polls, kPolls);
  EXPECT_EQ(all.energy_j, 100.0 * kPolls);
  EXPECT_NEAR(all.sm_clock_mhz, 1500, 0.01);
  EXPECT_EQ(all.temperature_c, 90);
  EXPECT_EQ(merged(std::span(samples).last(30)).polls, 30);
  EXPECT_LT(std::ranges::max(samples, {}, &GpuSample::polls).polls, kPolls / 10);
}

TEST(GpuMetrics, TheFileStaysSmallAndANewWriterGoesOnAfterACutOffFrame) {
  const std::filesystem::path file = testing::TempDir() + random_id();
  int second = 0;
  for (int writers = 0; writers < 2; ++writers) {
    GpuMetricsWriter writer(file);
    for (int polls = 0; polls < 2000; ++polls, ++second)
      writer.write({{GpuHistory{.host = "host", .uuid = "GPU-0", .samples = {poll_at(second)}}}});
    append_to_file(file, "\xC1gf");
  }
  EXPECT_LT(current_size(file), 64 << 10);
  const std::vector<GpuSample> samples = read_gpu_metrics(file).at("GPU-0").samples;
  EXPECT_LE(samples.size(), GpuMetricsWriter::kMaxSamples);
  EXPECT_EQ(merged(samples).polls, 4000);
  std::filesystem::remove(file);
}

}  // namespace
}  // namespace gtime
