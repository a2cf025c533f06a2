// Graphs of each shape, and updates to them. fixture.cpp has each kernel's length.

#include <dlfcn.h>

#include "fixture.hpp"
#include "sim/cuda/future_call.h"

namespace gtime::programs {
namespace {

constexpr int kDirectLaunches = 5;

Operation child_of(Model model) {
  return {.type = CU_GRAPH_NODE_TYPE_GRAPH, .child = std::move(model)};
}

// Keeps the operation's place in its graph.
void replace(Operation& operation, Operation other) {
  other.node = operation.node;
  other.dependencies = operation.dependencies;
  operation = std::move(other);
}

void update_whole(CUgraphExec executable, CUgraph graph) {
  CUgraphExecUpdateResultInfo outcome{};
  CHECK(cuGraphExecUpdate(executable, graph, &outcome));
  CHECK(cuGraphDestroy(graph));
}

void run_chain(int replays, void (GraphFixture::*play)(CUgraphExec, const Model&, int)) {
  GraphFixture fixture;
  Model model = fixture.line_of({"a", "b", "b", "c"});
  CUgraphExec executable = instantiate_and_destroy(capture(model));
  for (int done = 0; done < kDirectLaunches; ++done) fixture.launch(fixture.kernel("a"));
  (fixture.*play)(executable, model, replays);
  fixture.finish();
}

// 5 direct launches of a, then REPLAYS of a, b, b, c with a wait after each.
SCENARIO(chain) { run_chain(number_at(arguments, 0), &GraphFixture::replay); }

// 5 direct launches of a, then REPLAYS of a, b, b, c with no wait until the end.
SCENARIO(queued) { run_chain(number_at(arguments, 0), &GraphFixture::queue); }

// REPLAYS of head, then branch_0 to branch_3 side by side and three times each, then tail.
SCENARIO(branches) {
  GraphFixture fixture;
  Model model{fixture.kernel("head")};
  Operation tail = fixture.kernel("tail");
  for (const std::string name : {"branch_0", "branch_1", "branch_2", "branch_3"}) {
    size_t previous = 0;
    for (Operation& operation : fixture.separate_line_of({name, name, name})) {
      operation.source = model.front().target;
      operation.dependencies = {previous};
      previous = model.size();
      model.push_back(operation);
    }
    tail.dependencies.push_back(previous);
  }
  tail.source = model.back().target;
  model.push_back(tail);
  fixture.replay(instantiate_and_destroy(capture(model)), model, number_at(arguments, 0));
  fixture.finish();
}

// REPLAYS of a, [b, [c, c], b], d, where brackets stand for a child graph.
SCENARIO(children) {
  GraphFixture fixture;
  const Operation inner = child_of(fixture.line_of({"c", "c"}));
  const Operation outer = child_of(in_line({fixture.kernel("b"), inner, fixture.kernel("b")}));
  Model model = in_line({fixture.kernel("a"), outer, fixture.kernel("d")});
  fixture.replay(instantiate_and_destroy(build(model)), model, number_at(arguments, 0));
  fixture.finish();
}

// REPLAYS of a, a memset of 16 MiB, b, a memcpy of 16 MiB, c.
SCENARIO(copies) {
  constexpr size_t kBytes = size_t{16} << 20;
  GraphFixture fixture;
  Cell* filled = fixture.cells().take_buffer(kBytes);
  Cell* copied = fixture.cells().take_buffer(kBytes);
  Model model = in_line(
      {fixture.kernel("a"),
       {.type = CU_GRAPH_NODE_TYPE_MEMSET, .target = filled, .salt = 7, .bytes = kBytes},
       fixture.kernel("b"),
       {.type = CU_GRAPH_NODE_TYPE_MEMCPY, .target = copied, .source = filled, .bytes = kBytes},
       fixture.kernel("c")});
  model[2].source = model[0].target;
  model[2].target = filled;
  model[4].source = copied;
  fixture.replay(instantiate_and_destroy(capture(model)), model, number_at(arguments, 0));
  fixture.finish();
}

// 10 replays each of: a b [c]; d b [c]; d [c]; d b [c]; d b [e]; a b [f]. Here d has 4 blocks.
SCENARIO(updates) {
  GraphFixture fixture;
  Model model =
      in_line({fixture.kernel("a"), fixture.kernel("b"), child_of(fixture.line_of({"c"}))});
  CUgraphExec executable = instantiate(build(model));
  fixture.replay(executable, model);

  replace(model[0], fixture.kernel("d"));
  model[0].blocks = 4;
  CHECK(set_in_executable(executable, model[0]));
  fixture.replay(executable, model);

  for (const bool enabled : {false, true}) {
    model[1].enabled = enabled;
    CHECK(cuGraphNodeSetEnabled(executable, model[1].node, enabled ? 1 : 0));
    fixture.replay(executable, model);
  }

  model[2].child = fixture.line_of({"e"});
  CHECK(set_in_executable(executable, model[2]));
  fixture.replay(executable, model);

  model = in_line({fixture.kernel("a"), fixture.kernel("b"), child_of(fixture.line_of({"f"}))});
  update_whole(executable, build(model));
  fixture.replay(executable, model);
  fixture.finish();
}

// REPLAYS, each after a whole update: a, b, c the first time, a, b, d the next, and so on in turn.
// Then [MORE] with no update.
SCENARIO(update_each) {
  GraphFixture fixture;
  Model model = fixture.line_of({"a", "b", "c"});
  CUgraphExec executable = instantiate_and_destroy(capture(model));
  for (int done = 0; done < number_at(arguments, 0); ++done) {
    model = fixture.line_of({"a", "b", done % 2 == 0 ? "c" : "d"});
    update_whole(executable, capture(model));
    fixture.replay(executable, model, 1);
  }
  if (arguments.size() > 1) fixture.replay(executable, model, number_at(arguments, 1));
  fixture.finish();
}

// REPLAYS of 200 very short launches of a, each after a whole update.
SCENARIO(update_each_large) {
  GraphFixture fixture;
  Model model = fixture.line_of(std::vector<std::string>(200, "a"));
  for (Operation& operation : model) operation.duration_ns = 1000;
  CUgraph graph = build(model);
  CUgraphExec executable = instantiate(graph);
  for (int done = 0; done < number_at(arguments, 0); ++done) {
    CUgraphExecUpdateResultInfo outcome{};
    CHECK(cuGraphExecUpdate(executable, graph, &outcome));
    fixture.replay(executable, model, 1);
  }
  fixture.finish();
}

// 1,000 replays of a, b and then, with a ten times as long, 200 more.
SCENARIO(slowing) {
  GraphFixture fixture;
  Model model = fixture.line_of({"a", "b"});
  CUgraphExec executable = instantiate(build(model));
  fixture.replay(executable, model, 1000);
  model[0].duration_ns *= 10;
  CHECK(set_in_executable(executable, model[0]));
  // The shim learns of a replay's time some milliseconds later.
  for (int round = 0; round < 10; ++round) {
    fixture.replay(executable, model, 20);
    sleep_ms(5);
  }
  fixture.finish();
}

// 120 replays of a, 100 times as long as usual, and b; then REPLAYS with a as usual. The two are in
// a `line` or in `branches`.
SCENARIO(slow_start) {
  GraphFixture fixture;
  Model model = fixture.line_of({"a", "b"});
  if (arguments.at(1) == "branches") model[1] = fixture.separate_line_of({"b"}).front();
  model[0].duration_ns *= 100;
  CUgraphExec executable = instantiate(build(model));
  fixture.replay(executable, model, 120);
  model[0].duration_ns /= 100;
  CHECK(set_in_executable(executable, model[0]));
  fixture.replay(executable, model, number_at(arguments, 0));
  fixture.finish();
}

// BEFORE replays of a, d, and AFTER more in which the two have traded their lengths.
SCENARIO(traded_lengths) {
  GraphFixture fixture;
  Model model = fixture.line_of({"a", "d"});
  CUgraphExec executable = instantiate(build(model));
  fixture.replay(executable, model, number_at(arguments, 0));
  std::swap(model[0].duration_ns, model[1].duration_ns);
  for (const Operation& operation : model) CHECK(set_in_executable(executable, operation));
  fixture.replay(executable, model, number_at(arguments, 1));
  fixture.finish();
}

// 120 replays of d, 2 ms long, and a, BEFORE µs long; then REPLAYS in which a takes AFTER µs. Since
// each replay has an update, none tells of the change, as if it came from the data.
SCENARIO(early_change) {
  GraphFixture fixture;
  Model model = fixture.line_of({"d", "a"});
  model[0].duration_ns *= 10;
  CUgraphExec executable = instantiate(build(model));
  for (int replay = 0; replay < 120 + number_at(arguments, 2); ++replay) {
    model[1].duration_ns = number_at(arguments, replay < 120 ? 0 : 1) * kMicrosecond;
    CHECK(set_in_executable(executable, model[1]));
    fixture.replay(executable, model, 1);
  }
  fixture.finish();
}

// Its address is never taken, so that the program starts on a driver that lacks it.
CUresult call_future_setter(const std::string& route, CUgraphExec executable, CUgraphNode node,
                            const CUDA_KERNEL_NODE_PARAMS* kernel) {
  using Setter = PFN_cuGraphExecFutureNodeSetParams_v13000;
  constexpr const char* kName = "cuGraphExecFutureNodeSetParams";
  if (route == "linked") return cuGraphExecFutureNodeSetParams(executable, node, kernel);
  if (route == "resolver") return resolve<Setter>(kName, 13000)(executable, node, kernel);
  if (route != "dlsym") fail("the route is linked, dlsym or resolver");
  void* setter = dlsym(dlopen("libcuda.so.1", RTLD_LAZY), kName);
  if (setter == nullptr) return CUDA_ERROR_NOT_FOUND;
  return reinterpret_cast<Setter>(setter)(executable, node, kernel);
}

// 10 replays of a, b and, after the simulator's made-up setter by ROUTE, 10 of a, c.
SCENARIO(future_call) {
  GraphFixture fixture;
  Model model = fixture.line_of({"a", "b"});
  CUgraphExec executable = instantiate(build(model));
  fixture.replay(executable, model);
  replace(model[1], fixture.kernel("c"));
  const Parameters parameters(model[1]);
  CHECK(call_future_setter(arguments.at(0), executable, model[1].node, &parameters.kernel));
  fixture.replay(executable, model);
  fixture.finish();
}

}  // namespace
}  // namespace gtime::programs
