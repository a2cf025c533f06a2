// Replays readings that were recorded on cards, and compares the corrected times with CUPTI's.
// readings/README.md describes the files.

#include <gtest/gtest.h>
#include <zstd.h>

#include <array>
#include <cmath>
#include <deque>
#include <fstream>
#include <functional>
#include <map>
#include <sstream>
#include <utility>

#include "correction/corrector.hpp"
#include "correction/front_end.hpp"
#include "cuda/assumed_costs.hpp"
#include "reading_text.hpp"

namespace gtime {
namespace {

struct Recording {
  const char* name;
  double max_error_percent;
  double max_lost_percent;
};

std::ostream& operator<<(std::ostream& out, const Recording& recording) {
  return out << recording.name;
}

struct KernelTimes {
  double true_mean_ns = 0;
  double launches = 0;  // in the whole run
  double read = 0;
  double sum_ns = 0;
  double error_sum_ns = 0;
};

struct Replayed {
  std::deque<KernelTimes> kernels;
  double launches = 0;
  double lost = 0;
  int64_t least_ns = 0;  // of the times and their errors, if one is negative
};

// Empty if the file cannot be read.
std::string text_of(const char* name) {
  constexpr size_t kMaxBytes = 4 << 20;
  std::ostringstream file;
  file << std::ifstream(std::string(GTIME_READINGS "/") + name + ".zst").rdbuf();
  std::string text(kMaxBytes, '\0');
  const size_t size =
      ZSTD_decompress(text.data(), text.size(), file.view().data(), file.view().size());
  text.resize(ZSTD_isError(size) != 0 ? 0 : size);
  return text;
}

// The corrector sees each launch in the row that `row_of` gives, and as `disturb` leaves it.
Replayed replay(const char* name, const std::function<uint32_t(uint32_t)>& row_of = std::identity(),
                const std::function<void(Reading&)>& disturb = {}) {
  Replayed replayed;
  const bool is_h100 = std::string_view(name).starts_with("h100");
  Corrector corrector(cuda::assumed_costs_of(is_h100 ? "H100" : "H200"), false);
  std::map<uint32_t, KernelTimes*> by_row;
  FrontEnd front_end;
  std::vector<KernelTimes*> timed;
  std::istringstream text(text_of(name));
  for (std::string line; std::getline(text, line);) {
    std::istringstream fields(line);
    std::string kind;
    fields >> kind;
    if (kind == "kernel") {
      KernelTimes& kernel = replayed.kernels.emplace_back();
      fields >> kernel.true_mean_ns >> kernel.launches;
      for (uint32_t row = 0; fields >> row;) by_row[row] = &kernel;
    } else if (kind == "calibration") {
      corrector.calibrate(read_fields<CalibrationReading>(fields));
    } else if (kind == "launch") {
      auto reading = read_fields<Reading>(fields);
      const uint32_t row = std::exchange(reading.row, row_of(reading.row));
      if (disturb) disturb(reading);
      const Corrector::Result result = corrector.read(reading);
      if (result.execution)
        replayed.least_ns =
            std::min({replayed.least_ns, result.execution->duration_ns, result.error_ns});
      ++replayed.launches;
      replayed.lost += result.execution ? 0 : 1;
      if (!result.execution || !by_row.contains(row)) continue;
      KernelTimes& kernel = *by_row[row];
      ++kernel.read;
      kernel.sum_ns += static_cast<double>(result.execution->duration_ns);
      kernel.error_sum_ns += static_cast<double>(result.error_ns);
      front_end.add(timed.size(), reading, result.raw_ns, result.execution->duration_ns);
      timed.push_back(&kernel);
    }
  }
  front_end.find_waits(corrector.front_end_gap_ns(), [&](size_t id, FrontEnd::Wait wait) {
    timed[id]->sum_ns -= static_cast<double>(wait.ns);
    timed[id]->error_sum_ns += static_cast<double>(wait.error_ns);
  });
  return replayed;
}

class Recorded : public testing::TestWithParam<Recording> {};

// Each limit leaves room for 50 ns a launch. A whole run errs less than its first launches do.
constexpr std::array<Recording, 17> kRecordings = {{
    {"h100_2_threads", 1.5, 6},
    {"h100_4_threads", 6.5, 9},
    {"h100_decode", 5.5, 1},
    {"h100_enc", 7.5, 2},
    {"h100_mobilenet", 7, 2},
    {"h100_pipeline", 2.5, 2},
    {"h100_resnet", 2.2, 2},
    {"h200_32_streams", 0.3, 2},
    {"h200_bert", 4, 2},
    {"h200_decode", 6.5, 1},
    {"h200_decode_budget", 3, 3},
    {"h200_enc", 7.5, 1},
    {"h200_enc_budget", 4.5, 1},
    {"h200_programmatic_chain", 1.2, 18},
    {"h200_resnet", 1.3, 1},
    {"h200_tiny", 10, 1},
    {"h200_tiny_budget", 8, 1},
}};
INSTANTIATE_TEST_SUITE_P(OnCards, Recorded, testing::ValuesIn(kRecordings),
                         testing::PrintToStringParamName());

TEST_P(Recorded, TheCorrectedTimesAreCloseToCuptisAndWithinTheirStatedError) {
  const Replayed replayed = replay(GetParam().name);
  double true_ns = 0;
  double ours_ns = 0;
  double gaps_ns = 0;
  double stated_ns = 0;
  for (const KernelTimes& kernel : replayed.kernels) {
    if (kernel.read == 0) continue;
    const double mean_ns = kernel.sum_ns / kernel.read;
    true_ns += kernel.launches * kernel.true_mean_ns;
    ours_ns += kernel.launches * mean_ns;
    gaps_ns += kernel.launches * std::abs(mean_ns - kernel.true_mean_ns);
    stated_ns += kernel.launches * kernel.error_sum_ns / kernel.read;
  }
  ASSERT_GT(true_ns, 0);
  EXPECT_LE(100 * gaps_ns / true_ns, GetParam().max_error_percent);
  EXPECT_NEAR(ours_ns / true_ns, 1, stated_ns / true_ns);
  EXPECT_LE(100 * replayed.lost / replayed.launches, GetParam().max_lost_percent);
}

// A stamp and an event are on two clocks, whose offset can be off by more than a short kernel
// lasts.
TEST_P(Recorded, NoTimeIsNegativeWhereAStopSeemsToPrecedeItsStart) {
  int launches = 0;
  const auto disturb = [&](Reading& reading) {
    if (reading.start.marker != reading.stop.marker && ++launches % 5 == 0)
      reading.stop.device_ns -= 10'000;
  };
  EXPECT_EQ(replay(GetParam().name, std::identity(), disturb).least_ns, 0);
}

// Most follow a long kernel in a deep queue. Without spacer kernels they read half a microsecond
// high.
TEST(RecordedRows, TheShortKernelsOfATrainingStepAreWithinTheirStatedError) {
  double gap_ns = 0;
  double stated_ns = 0;
  for (const KernelTimes& kernel : replay("h100_resnet").kernels) {
    if (kernel.true_mean_ns > 5'000) continue;
    gap_ns += kernel.sum_ns - kernel.read * kernel.true_mean_ns;
    stated_ns += kernel.error_sum_ns;
  }
  ASSERT_GT(stated_ns, 0);
  EXPECT_LE(std::abs(gap_ns), stated_ns);
}

TEST(RecordedRows, SpacerKernelsTakeTheLateStartOutOfATrainingStepsShortKernels) {
  double gap_ns = 0;
  double launches = 0;
  for (const KernelTimes& kernel : replay("h200_resnet").kernels) {
    if (kernel.true_mean_ns > 5'000) continue;
    gap_ns += std::abs(kernel.sum_ns - kernel.read * kernel.true_mean_ns);
    launches += kernel.read;
  }
  ASSERT_GT(launches, 0);
  EXPECT_LE(gap_ns / launches, 250);
}

// Row 5 takes 2.9 µs and a memset follows it, so its gated launches end in an event. Row 11 takes
// 5.8 µs, and its end in a stamp. One matrix kernel at two places in a step is like the two
// together.
TEST(RecordedRows, AKernelWhoseLengthDependsOnItsPlaceReadsAsTwoKernelsWould) {
  const Replayed apart = replay("h200_enc");
  const Replayed together = replay("h200_enc", [](uint32_t row) { return row == 5 ? 11 : row; });
  ASSERT_FALSE(apart.kernels.empty());
  for (size_t i = 0; i < apart.kernels.size(); ++i) {
    EXPECT_NEAR(together.kernels[i].sum_ns / together.kernels[i].read,
                apart.kernels[i].sum_ns / apart.kernels[i].read, 300);
  }
}

}  // namespace
}  // namespace gtime
