#include <thread>

#include "fixture.h"

namespace gtime::conformance {
namespace {

constexpr auto kGlobal = CU_STREAM_CAPTURE_MODE_GLOBAL;
constexpr auto kThreadLocal = CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;
constexpr auto kRelaxed = CU_STREAM_CAPTURE_MODE_RELAXED;

CUstreamCaptureStatus status_of(CUstream stream) {
  CUstreamCaptureStatus status{};
  EXPECT_CU(cuStreamIsCapturing(stream, &status));
  return status;
}

CUresult discard_capture(CUstream stream) {
  CUgraph graph = nullptr;
  const CUresult result = cuStreamEndCapture(stream, &graph);
  return result == CUDA_SUCCESS ? cuGraphDestroy(graph) : result;
}

double replay_ns(CUgraph graph, CUstream stream) {
  CUgraphExec exec = nullptr;
  EXPECT_CU(cuGraphInstantiate(&exec, graph, 0));
  EXPECT_CU(cuGraphDestroy(graph));
  CUevent start = mark(stream);
  EXPECT_CU(cuGraphLaunch(exec, stream));
  const double time_ns = elapsed_ns(start, mark(stream));
  EXPECT_CU(cuGraphExecDestroy(exec));
  return time_ns;
}

class Captures : public DriverTest {
 protected:
  // Whether a capture in one mode survives an event query by a thread in another.
  bool survives_query(CUstreamCaptureMode capture_mode, CUstreamCaptureMode thread_mode) {
    CUstream stream = make_stream();
    CUevent event = mark(make_stream());
    EXPECT_CU(cuEventSynchronize(event));
    EXPECT_CU(cuStreamBeginCapture(stream, capture_mode));
    CUresult answer{};
    std::thread([&] {
      EXPECT_CU(cuCtxSetCurrent(context_));
      EXPECT_CU(cuThreadExchangeStreamCaptureMode(&thread_mode));
      answer = cuEventQuery(event);
    }).join();
    const bool survived = discard_capture(stream) == CUDA_SUCCESS;
    EXPECT_EQ(answer, survived ? CUDA_SUCCESS : CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    return survived;
  }
};

TEST_F(Captures, FollowEventsOntoOtherStreams) {
  CUstream origin = make_stream();
  CUstream branch = make_stream();
  ASSERT_CU(cuStreamBeginCapture(origin, kGlobal));
  EXPECT_CU(launch(spin_, kShortNs, origin));
  EXPECT_CU(cuStreamWaitEvent(branch, mark(origin), 0));
  EXPECT_EQ(status_of(branch), CU_STREAM_CAPTURE_STATUS_ACTIVE);
  EXPECT_CU(launch(spin_, kShortNs, branch));
  EXPECT_CU(launch(spin_, 0, origin));
  EXPECT_CU(cuStreamWaitEvent(origin, mark(branch), 0));
  CUgraph graph = nullptr;
  ASSERT_CU(cuStreamEndCapture(origin, &graph));
  EXPECT_EQ(status_of(branch), CU_STREAM_CAPTURE_STATUS_NONE);
  size_t nodes = 0;
  EXPECT_CU(cuGraphGetNodes(graph, nullptr, &nodes));
  EXPECT_EQ(nodes, 3);
  EXPECT_GE(replay_ns(graph, origin), at_least(2 * kShortNs));
}

TEST_F(Captures, MustJoinEveryBranch) {
  CUstream origin = make_stream();
  CUstream branch = make_stream();
  ASSERT_CU(cuStreamBeginCapture(origin, kGlobal));
  EXPECT_CU(cuStreamWaitEvent(branch, mark(origin), 0));
  EXPECT_CU(launch(spin_, 0, branch));
  EXPECT_EQ(discard_capture(origin), CUDA_ERROR_STREAM_CAPTURE_UNJOINED);
}

TEST_F(Captures, ModesDecideWhetherAnotherThreadMayQuery) {
  EXPECT_FALSE(survives_query(kGlobal, kGlobal));
  EXPECT_TRUE(survives_query(kGlobal, kThreadLocal));
  EXPECT_TRUE(survives_query(kGlobal, kRelaxed));
  EXPECT_TRUE(survives_query(kThreadLocal, kGlobal));
}

TEST_F(Captures, AnAllocationSpoilsOne) {
  CUstream stream = make_stream();
  CUdeviceptr buffer = 0;
  ASSERT_CU(cuStreamBeginCapture(stream, kThreadLocal));
  EXPECT_EQ(cuMemAlloc(&buffer, 16), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  EXPECT_EQ(status_of(stream), CU_STREAM_CAPTURE_STATUS_INVALIDATED);
  EXPECT_EQ(launch(spin_, 0, stream), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  EXPECT_EQ(discard_capture(stream), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  EXPECT_CU(launch(spin_, 0, stream));
}

TEST_F(Captures, QueryingACapturedEventSpoilsEvenARelaxedOne) {
  CUstream stream = make_stream();
  ASSERT_CU(cuStreamBeginCapture(stream, kRelaxed));
  EXPECT_EQ(cuEventQuery(mark(stream)), CUDA_ERROR_CAPTURED_EVENT);
  EXPECT_EQ(discard_capture(stream), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
}

TEST_F(Captures, OnABlockingStreamShutTheLegacyOne) {
  CUstream stream = make_stream(CU_STREAM_DEFAULT);
  CUstreamCaptureStatus status{};
  ASSERT_CU(cuStreamBeginCapture(stream, kRelaxed));
  EXPECT_EQ(cuStreamIsCapturing(nullptr, &status), CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
  EXPECT_EQ(status_of(stream), CU_STREAM_CAPTURE_STATUS_ACTIVE);
  EXPECT_EQ(launch(spin_, 0), CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
  EXPECT_EQ(discard_capture(stream), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
}

TEST_F(Captures, AllowAskingForAStreamsContextButNotItsId) {
  CUstream stream = make_stream();
  CUcontext owner = nullptr;
  unsigned long long id = 0;
  ASSERT_CU(cuStreamBeginCapture(stream, kGlobal));
  EXPECT_CU(cuStreamGetCtx(stream, &owner));
  EXPECT_EQ(cuStreamGetId(stream, &id), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  EXPECT_EQ(discard_capture(stream), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
}

using Graphs = DriverTest;

TEST_F(Graphs, RunTheirNodesInDependencyOrder) {
  uint64_t duration_ns = kShortNs;
  void* parameters[] = {&duration_ns};
  const CUDA_KERNEL_NODE_PARAMS kernel{spin_, 1, 1,          1,       1,       1,
                                       1,     0, parameters, nullptr, nullptr, nullptr};
  CUgraph graph = nullptr;
  CUgraphNode first = nullptr;
  CUgraphNode second = nullptr;
  ASSERT_CU(cuGraphCreate(&graph, 0));
  EXPECT_CU(cuGraphAddKernelNode(&first, graph, nullptr, 0, &kernel));
  EXPECT_CU(cuGraphAddKernelNode(&second, graph, &first, 1, &kernel));
  EXPECT_GE(replay_ns(graph, nullptr), at_least(2 * kShortNs));
}

}  // namespace
}  // namespace gtime::conformance
