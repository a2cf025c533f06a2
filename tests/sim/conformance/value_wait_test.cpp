// cuStreamWaitValue32, a wait that the host ends.

#include <atomic>
#include <thread>

#include "graph_fixture.h"

namespace gtime::conformance {
namespace {

class ValueWaits : public GraphTest {
 protected:
  void SetUp() override {
    GraphTest::SetUp();
    void* memory = nullptr;
    ASSERT_CU(cuMemHostAlloc(&memory, sizeof *word_, CU_MEMHOSTALLOC_DEVICEMAP));
    word_ = new (memory) std::atomic<uint32_t>(0);
    // A first launch can wait for the whole context.
    EXPECT_CU(launch(spin_, 0));
    EXPECT_CU(cuCtxSynchronize());
  }

  void hold(CUstream stream) {
    CUdeviceptr address = 0;
    EXPECT_CU(cuMemHostGetDevicePointer(&address, word_, 0));
    EXPECT_CU(cuStreamWaitValue32(stream, address, 1, CU_STREAM_WAIT_VALUE_GEQ));
  }

  std::jthread store_later() {
    return std::jthread([this] {
      std::this_thread::sleep_for(std::chrono::nanoseconds(kLongNs));
      *word_ = 1;
    });
  }

  std::atomic<uint32_t>* word_ = nullptr;
};

TEST_F(ValueWaits, HoldTheirStreamAndWhatFollowsItButNoOther) {
  CUstream held = make_stream();
  CUstream follower = make_stream();
  CUstream other = make_stream();
  CUevent start = mark(held);
  CUevent stop = make_event();
  hold(held);
  EXPECT_CU(cuEventRecord(stop, held));
  EXPECT_CU(cuStreamWaitEvent(follower, stop, 0));
  EXPECT_CU(launch(spin_, 0, follower));
  EXPECT_CU(launch(spin_, kShortNs, other));
  EXPECT_CU(cuStreamSynchronize(other));
  EXPECT_EQ(cuEventQuery(stop), CUDA_ERROR_NOT_READY);
  EXPECT_EQ(cuStreamQuery(held), CUDA_ERROR_NOT_READY);
  EXPECT_EQ(cuStreamQuery(follower), CUDA_ERROR_NOT_READY);
  *word_ = 1;
  EXPECT_CU(cuStreamSynchronize(follower));
  EXPECT_GE(elapsed_ns(start, stop), kShortNs / 2);
}

TEST_F(ValueWaits, HoldTheLegacyStreamEvenFromADestroyedOne) {
  CUstream blocking = make_stream(CU_STREAM_DEFAULT);
  const std::jthread opener = store_later();
  hold(blocking);
  EXPECT_CU(cuStreamDestroy(blocking));
  EXPECT_CU(cuEventSynchronize(mark()));
  EXPECT_EQ(*word_, 1U);
}

TEST_F(ValueWaits, HoldASynchronisationOfTheContext) {
  const std::jthread opener = store_later();
  hold(make_stream());
  EXPECT_CU(cuCtxSynchronize());
  EXPECT_EQ(*word_, 1U);
}

TEST_F(ValueWaits, BlockTheHostOnceTheQueueIsFull) {
  const std::jthread opener = store_later();
  hold(nullptr);
  for (int count = 0; count < 1100; ++count) EXPECT_CU(launch(spin_, 0));
  EXPECT_EQ(*word_, 1U);
}

TEST_F(ValueWaits, HoldAGraphAndItsEventNodes) {
  CUgraph graph = make_graph();
  CUevent recorded = make_event();
  add_record(graph, recorded, {add_mix(graph, 1)});
  CUgraphExec exec = instantiate(graph);
  result_of(exec);
  const std::jthread opener = store_later();
  hold(nullptr);
  EXPECT_CU(cuGraphLaunch(exec, nullptr));
  EXPECT_CU(cuEventSynchronize(recorded));
  EXPECT_EQ(*word_, 1U);
  EXPECT_EQ(take_result(), mixed({1}));
}

}  // namespace
}  // namespace gtime::conformance
