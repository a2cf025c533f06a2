// What graphs cost and compute on the simulator alone, and its controls for them.

#include <cstdlib>

#include "../cuda/future_call.h"
#include "graph_fixture.h"

namespace gtime::conformance {
namespace {

constexpr uint64_t kNodeNs = 10'000;

class SimGraphs : public GraphTest {
 protected:
  // From the start of one branch to the start of another, with events in line round their kernels.
  double lag_between_branches_ns() {
    CUgraph graph = make_graph();
    CUevent starts[] = {make_event(), make_event()};
    CUevent stop = make_event();
    for (CUevent start : starts) {
      add_record(graph, stop, {add_mix(graph, 1, {add_record(graph, start)}, kNodeNs)});
    }
    result_of(instantiate(graph));
    EXPECT_NEAR(elapsed_ns(starts[1], stop), kNodeNs + 2'620, 1);
    return elapsed_ns(starts[0], starts[1]);
  }
};

// The driver reads its controls once, so a test of one runs again in a process that has it.
class ControlForChild {
 public:
  ControlForChild(const char* variable, const char* value) : variable_(variable) {
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    setenv(variable, value, 1);
  }
  ~ControlForChild() { unsetenv(variable_); }

 private:
  const char* variable_;
};

#define EXPECT_WITH_CONTROL(variable, value, condition) \
  const ControlForChild control(variable, value);       \
  EXPECT_EXIT(std::_Exit((condition) ? 0 : 1), testing::ExitedWithCode(0), "")

int reported_version() {
  int version = 0;
  EXPECT_CU(cuDriverGetVersion(&version));
  return version;
}

size_t free_memory_bytes() {
  size_t free_bytes = 0;
  size_t total_bytes = 0;
  EXPECT_CU(cuMemGetInfo(&free_bytes, &total_bytes));
  return free_bytes;
}

TEST_F(SimGraphs, BranchesOverlapUnlessThereIsOneQueue) {
  EXPECT_WITH_CONTROL("CUDA_DEVICE_MAX_CONNECTIONS", "1", lag_between_branches_ns() > kNodeNs);
  EXPECT_EQ(lag_between_branches_ns(), 0);
}

TEST_F(SimGraphs, EventNodesFillTheStreamsQueue) {
  CUgraph graph = make_graph();
  CUevent event = make_event();
  CUgraphNode last = add_mix(graph, 1);
  for (int count = 0; count < 300; ++count) last = add_record(graph, event, {last});
  CUgraphExec exec = instantiate(graph);
  const Stopwatch watch;
  EXPECT_CU(launch(spin_, kLongNs));
  for (int replay = 0; replay < 4; ++replay) EXPECT_CU(cuGraphLaunch(exec, nullptr));
  EXPECT_FALSE(watch.within(kLongNs));
}

TEST_F(SimGraphs, TwoExecutablesOverlapAndLoseAWrite) {
  CUgraph graph = make_line({1}, kLongNs);
  const CUgraphExec execs[] = {instantiate(graph), instantiate(graph)};
  const Stopwatch watch;
  for (CUgraphExec exec : execs) EXPECT_CU(cuGraphLaunch(exec, make_stream()));
  if (!watch.within(kLongNs)) GTEST_SKIP() << "the host was held up";
  EXPECT_EQ(take_result(), mixed({1}));
}

TEST_F(SimGraphs, TheFutureSetterSetsAKernel) {
  CUgraph graph = make_line({1});
  CUgraphExec exec = instantiate(graph);
  const MixLaunch kernel(mix_, cell_, 2, 0);
  const auto setter =
      resolve<PFN_cuGraphExecFutureNodeSetParams_v13000>("cuGraphExecFutureNodeSetParams", 13000);
  EXPECT_CU(setter(exec, nodes_of(graph).front(), &kernel.node));
  EXPECT_EQ(result_of(exec), mixed({2}));
}

TEST_F(SimGraphs, TheVersionCanBeSet) {
  EXPECT_WITH_CONTROL("CUDA_SIM_DRIVER_VERSION", "14000", reported_version() == 14000);
}

TEST_F(SimGraphs, TheFreeMemoryCanBeSet) {
  EXPECT_WITH_CONTROL("CUDA_SIM_FREE_MEMORY", "1000", free_memory_bytes() == 1000 - sizeof cell_);
}

}  // namespace
}  // namespace gtime::conformance
