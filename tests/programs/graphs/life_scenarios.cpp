// Many graphs, many threads, and graphs that outlive what they use.

#include <latch>
#include <thread>

#include "fixture.hpp"
#include "support/held_word.hpp"

namespace gtime::programs {
namespace {

// GRAPHS lines of NODES launches of a, all instantiated first, then REPLAYS rounds of them.
SCENARIO(many) {
  GraphFixture fixture;
  Model model = fixture.line_of(std::vector<std::string>(number_at(arguments, 1), "a"));
  std::vector<CUgraphExec> executables(number_at(arguments, 0));
  for (CUgraphExec& executable : executables) executable = instantiate_and_destroy(build(model));
  for (int round = 0; round < number_at(arguments, 2); ++round) {
    for (CUgraphExec executable : executables) fixture.replay(executable, model, 1);
  }
  fixture.finish();
}

// GRAPHS of a, b. Each is made, replayed 3 times and destroyed, with no wait until the end.
SCENARIO(churn) {
  GraphFixture fixture;
  for (int made = 0; made < number_at(arguments, 0); ++made) {
    Model model = fixture.line_of({"a", "b"});
    CUgraphExec executable = instantiate_and_destroy(build(model));
    fixture.queue(executable, model, 3);
    CHECK(cuGraphExecDestroy(executable));
  }
  fixture.finish();
}

// 4 threads each replay a shared graph of a, b and their own graph of c, d, 25 times.
SCENARIO(threads) {
  constexpr int kThreads = 4;
  constexpr int kReplaysEach = 25;
  GraphFixture fixture;
  Model shared_model = fixture.line_of({"a", "b"});
  CUgraphExec shared = instantiate_and_destroy(build(shared_model));
  std::vector<Model> own_models(kThreads);
  for (Model& model : own_models) model = fixture.separate_line_of({"c", "d"});

  std::latch ready(kThreads);
  const auto work = [&](Model* model) {
    CHECK(cuCtxSetCurrent(fixture.context()));
    CUstream stream = create_stream();
    CUgraphExec own = instantiate_and_destroy(build(*model));
    ready.arrive_and_wait();
    for (int done = 0; done < kReplaysEach; ++done) {
      CHECK(cuGraphLaunch(shared, stream));
      CHECK(cuGraphLaunch(own, stream));
    }
  };
  std::vector<std::thread> workers;
  workers.reserve(kThreads);
  for (Model& model : own_models) workers.emplace_back(work, &model);
  for (std::thread& worker : workers) worker.join();

  fixture.expect(shared_model, kThreads * kReplaysEach);
  for (const Model& model : own_models) fixture.expect(model, kReplaysEach);
  fixture.finish();
}

// [REPLAYS] of a, b, c (by default none), then 10 of a, c with b disabled and its module unloaded.
SCENARIO(unload) {
  GraphFixture fixture;
  Model model = fixture.line_of({"a", "b", "c"});
  CUgraphExec executable = instantiate(build(model));
  fixture.replay(executable, model, arguments.empty() ? 0 : number_at(arguments, 0));
  model[1].enabled = false;
  CHECK(cuGraphNodeSetEnabled(executable, model[1].node, 0));
  CHECK(cuModuleUnload(model[1].kernel->module));
  fixture.replay(executable, model);
  fixture.finish();
}

// 20 replays of a, b, the last 10 pending as their context ends; then 10 of c, d in a new context.
SCENARIO(context_end) {
  GraphFixture doomed(create_context());
  Model first = doomed.line_of({"a", "b"});
  CUgraphExec executable = instantiate(build(first));
  doomed.replay(executable, first);
  doomed.check_results();
  doomed.queue(executable, first, kPhaseReplays);
  CHECK(cuCtxDestroy(doomed.context()));
  doomed.print_executions();

  GraphFixture fixture(create_context());
  Model second = fixture.line_of({"c", "d"});
  fixture.replay(instantiate(build(second)), second);
  fixture.finish();
}

// 300 replays of a, b in a created context, after the primary one has been released and reset.
SCENARIO(outlives_primary_context) {
  GraphFixture fixture(create_context());
  Model model = fixture.line_of({"a", "b"});
  CUgraphExec executable = instantiate_and_destroy(build(model));
  CUcontext primary = nullptr;
  CHECK(cuDevicePrimaryCtxRetain(&primary, 0));
  CHECK(cuDevicePrimaryCtxRelease(0));
  CHECK(cuDevicePrimaryCtxReset(0));
  fixture.replay(executable, model, 300);
  fixture.finish();
}

// The second GPU's first launch is behind a wait for the first GPU, which waits for the host.
SCENARIO(first_launch_behind_other_gpu) {
  use_primary_context(0);
  HeldWord held;
  CUstream first = create_stream();
  use_primary_context(1);
  CUstream second = create_stream();
  CUfunction kernel = load_kernel("behind");
  use_primary_context(0);
  CHECK(cuStreamWaitValue32(first, held.arm(), HeldWord::kReleased, CU_STREAM_WAIT_VALUE_EQ));
  CUevent event = record_event(first);
  use_primary_context(1);
  CHECK(cuStreamWaitEvent(second, event, 0));
  launch(kernel, kKernelNs, second);
  if (!held.release()) fail("the launch waited for the other GPU");
  CHECK(cuCtxSynchronize());
}

// 2 replays of a, b, and 20 more, 5 ms apart, while another thread captures c; then 3 replays of c.
SCENARIO(beside_capture) {
  GraphFixture fixture;
  Model model = fixture.line_of({"a", "b"});
  CUgraphExec executable = instantiate_and_destroy(build(model));
  fixture.replay(executable, model, 2);
  const Model captured_model = fixture.line_of({"c"});
  CUgraph captured = nullptr;

  std::latch opened(1);
  std::latch replayed(1);
  std::thread capturer([&] {
    CHECK(cuCtxSetCurrent(fixture.context()));
    CUstream stream = create_stream();
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    enqueue(captured_model.front(), stream);
    opened.count_down();
    replayed.wait();
    CHECK(cuStreamEndCapture(stream, &captured));
  });
  opened.wait();
  // Waiting on the stream would spoil the capture.
  for (int done = 0; done < 2 * kPhaseReplays; ++done) {
    fixture.queue(executable, model, 1);
    sleep_ms(5);
  }
  replayed.count_down();
  capturer.join();

  fixture.replay(instantiate_and_destroy(captured), captured_model, 3);
  fixture.finish();
}

}  // namespace
}  // namespace gtime::programs
