#include <gtest/gtest.h>

#include <thread>

#include "drain/thread_buffer.hpp"
#include "results/id_registry.hpp"

namespace gtime {
namespace {

TEST(ThreadBuffers, CountsAreExactWhileThreadsComeAndGo) {
  ThreadBuffers buffers;
  TotalsByRow totals;
  const auto collect = [&] {
    for (ThreadBuffer* buffer = buffers.first(); buffer != nullptr; buffer = buffer->next())
      buffer->collect(totals, 0);
  };
  for (int wave = 0; wave < 10; ++wave) {
    std::array<std::jthread, 3> threads;
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        ThreadBuffer& buffer = buffers.acquire();
        for (uint32_t i = 0; i < 1000; ++i) buffer.counter(i % 10).count_untimed(Reason::warm_up);
        buffer.release();
      });
    }
    collect();
  }
  collect();
  EXPECT_EQ(totals[9].launches, 3000U);
  EXPECT_EQ(totals[9].untimed[Reason::warm_up], 3000U);
}

TEST(IdRegistry, FoldsPastItsLimitsAndSaysSo) {
  const NameFilter filter{.exclude = {NamePattern("hidden")}};
  WarningLog warnings;
  IdRegistry ids(filter, warnings, {.kernels = 1, .graphs = 1, .streams = 1, .rows = 1});
  const uint32_t kept = ids.kernel("kept").id;
  EXPECT_EQ(ids.kernel("second").id, ids.kernel("third").id);
  EXPECT_FALSE(ids.kernel("hidden").admitted);
  EXPECT_EQ(ids.kernel("kept").id, kept);
  EXPECT_EQ(ids.stream(10, {}), 1U);
  EXPECT_EQ(ids.stream(11, {}), 0U);
  const auto row = [&](uint32_t grid) {
    return ids.row({.kernel = kept, .shape = {.grid = {grid, 1, 1}}}).id;
  };
  EXPECT_EQ(row(1), 1U);
  EXPECT_EQ(row(2), row(3));
  EXPECT_EQ(ids.take_new_definitions().rows.back().kernel, kept);
  EXPECT_EQ(warnings.all().size(), 3U);
}

TEST(IdRegistry, FoldsNewGraphsOnceTheirKernelsHaveFilledTheirRows) {
  const NameFilter filter;
  WarningLog warnings;
  IdRegistry ids(filter, warnings, {.rows = 1, .rows_in_graphs = 1});
  std::array<int, 2> handles{};
  const KernelState& first = ids.graph(&handles[0], 1);
  const Shape shape{.grid = {2, 1, 1}};
  EXPECT_EQ(ids.row({.kernel = 9, .shape = shape, .graph = first.id}).shape, shape);
  EXPECT_EQ(ids.row({.kernel = 9, .shape = shape}).shape, shape);
  EXPECT_FALSE(first.is_other_graphs);
  EXPECT_TRUE(ids.graph(&handles[1], 1).is_other_graphs);
}

TEST(IdRegistry, KeepsOverlongNamesApart) {
  const NameFilter filter;
  WarningLog warnings;
  IdRegistry ids(filter, warnings, {});
  const std::string start(2 * kMaxNameBytes, 'x');
  EXPECT_NE(ids.kernel(start + "a").id, ids.kernel(start + "b").id);
  EXPECT_EQ(ids.take_new_definitions().kernels.front().mangled.text().size(), kMaxNameBytes);
}

}  // namespace
}  // namespace gtime
