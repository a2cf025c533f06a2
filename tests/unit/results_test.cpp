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
  ids.graph(&handles[1], 1);
  EXPECT_EQ(ids.take_new_definitions().kernels.back().mangled.text(), kOtherGraphs);
}

TEST(IdRegistry, DestroyedGraphsLeaveRowsForDirectLaunchesAndLaterGraphs) {
  const NameFilter filter;
  WarningLog warnings;
  IdRegistry ids(filter, warnings, {.rows = 4, .rows_in_graphs = 4, .rows_with_origin = 4});
  const uint32_t kernel = ids.kernel("k").id;
  int handle = 0;
  const auto replay_and_destroy = [&](uint32_t blocks) {
    const uint32_t graph = ids.graph(&handle, 1).id;
    for (const uint32_t range : {0, 2}) {
      ids.row({.kernel = graph, .stream = 1, .range = range});
      const Row row{
          .kernel = kernel, .shape = {.grid = {blocks, 1, 1}}, .graph = graph, .range = range};
      const Row kept = ids.row(row);
      EXPECT_EQ(std::pair(kept.shape, kept.range), std::pair(row.shape, range));
    }
    ids.forget_graph(&handle);
  };
  for (int graph = 0; graph < 100; ++graph) replay_and_destroy(1);
  replay_and_destroy(2);
  EXPECT_EQ(ids.take_new_definitions().rows.size(), 10U);
  for (const uint32_t range : {0, 2}) {
    const Row kept = ids.row({.kernel = kernel, .stream = 1, .range = range});
    EXPECT_EQ(std::pair(kept.stream, kept.range), std::pair(1U, range));
  }
}

TEST(IdRegistry, KeepsALibraryCallsFunctionAndTypePastEveryLimit) {
  const NameFilter filter;
  WarningLog warnings;
  IdRegistry ids(filter, warnings, {.rows_with_call = 2, .library_calls = 8});
  for (uint32_t size = 1; size <= 100; ++size) {
    const uint32_t call = ids.library_call({"gemm", "bf16", {.m = size}});
    ids.row({.kernel = 1, .shape = {.grid = {size, 1, 1}}, .call = call, .starts_call = true});
  }
  const Definitions defined = ids.take_new_definitions();
  EXPECT_EQ(std::pair(defined.rows.size(), defined.library_calls.size()), std::pair(5UL, 8UL));
  const LibraryCall& last = defined.library_calls[defined.rows.back().call - 1];
  EXPECT_EQ(std::tie(last.function, last.type, last.is_folded), std::tuple("gemm", "bf16", true));
  EXPECT_TRUE(defined.rows.back().starts_call);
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
