#include "graph_under_test.hpp"

#include <cudaTypedefs.h>
#include <dlfcn.h>

#include <algorithm>
#include <cstdio>
#include <numeric>

#include "building.hpp"
#include "sim/cuda/mix.h"

namespace gtime::programs {
namespace {

constexpr cuuint64_t kPerThread = CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
constexpr unsigned kTooManyThreads = 4096;

using OlderInstantiate = CUresult (*)(CUgraphExec*, CUgraph, CUgraphNode*, char*, size_t);

// The exit nodes keep their order, since an update pairs nodes starting from them.
std::vector<size_t> shuffled_order(const Model& model, Rng& rng) {
  std::vector<size_t> order(model.size());
  std::iota(order.begin(), order.end(), 0);
  for (size_t left = order.size(); left > 1; --left) {
    std::swap(order[left - 1], order[rng.below(left)]);
  }
  const std::vector<size_t> exits = exits_of(model);
  auto next_exit = exits.begin();
  for (size_t& index : order) {
    if (std::ranges::binary_search(exits, index)) index = *next_exit++;
  }
  return order;
}

bool is_simulated() {
  static const bool simulated = dlsym(RTLD_DEFAULT, "gtime_simulated_gpu") != nullptr;
  return simulated;
}

bool is_kernel(const Operation& operation) { return operation.type == CU_GRAPH_NODE_TYPE_KERNEL; }

bool moves_memory(const Operation& operation) {
  return operation.type == CU_GRAPH_NODE_TYPE_MEMCPY || operation.type == CU_GRAPH_NODE_TYPE_MEMSET;
}

}  // namespace

GraphUnderTest::GraphUnderTest(Rng& rng, Generator& generator, const std::vector<CUstream>& streams,
                               SeedTotals& totals)
    : rng_(rng), generator_(generator), streams_(streams), totals_(totals) {
  source_ = make_graph(model_, /*may_shuffle=*/!uses_older_update_);
  instantiate();
  if (rng_.one_in(4)) {
    CHECK(cuGraphDestroy(source_));
    source_ = nullptr;
  } else if (rng_.one_in(3)) {
    Model decoy = model_;
    generator_.change_some(decoy);
    for (const Operation& operation : decoy) set_in_graph(operation, any_form());
  }
  choose_updates();
}

GraphUnderTest::~GraphUnderTest() {
  CHECK(cuGraphExecDestroy(executable_));
  if (source_ != nullptr) CHECK(cuGraphDestroy(source_));
}

void GraphUnderTest::step() {
  if (!updates_.empty() && rng_.one_in(replays_per_update_)) {
    for (size_t left = rng_.between(1, 3); left > 0; --left) (this->*rng_.pick(updates_))();
  }
  replay();
}

// A capture may order edges as it likes, so only another capture is sure to match one.
CUgraph GraphUnderTest::make_graph(Model& model, bool may_shuffle) {
  if (captured_) return capture(model);
  const Form form = any_form();
  if (!may_shuffle || rng_.one_in(2)) return build(model, form);
  return build_in_order(model, shuffled_order(model, rng_), form);
}

void GraphUnderTest::instantiate() {
  const size_t call = rng_.below(5);
  if (call < 2) {
    const auto older = resolve<OlderInstantiate>("cuGraphInstantiate", call == 0 ? 10000 : 11000);
    CHECK(older(&executable_, source_, nullptr, nullptr, 0));
  } else if (call == 2) {
    const cuuint64_t flags = rng_.one_in(3) ? CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY : 0;
    CHECK(cuGraphInstantiateWithFlags(&executable_, source_, flags));
  } else {
    CUDA_GRAPH_INSTANTIATE_PARAMS parameters{};
    if (rng_.one_in(2)) parameters = {CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD, next_stream()};
    const auto with_parameters = call == 3 ? cuGraphInstantiateWithParams
                                           : resolve<PFN_cuGraphInstantiateWithParams_v12000_ptsz>(
                                                 "cuGraphInstantiateWithParams", 12000, kPerThread);
    CHECK(with_parameters(&executable_, source_, &parameters));
    wait_for_upload();
  }
}

// Most graphs meet few kinds, so that a tool which gives up at one kind is tested on the others.
void GraphUnderTest::choose_updates() {
  std::vector<Update> kinds{&GraphUnderTest::update_from_new_graph, &GraphUnderTest::upload,
                            &GraphUnderTest::try_other_topology};
  if (source_ != nullptr) {
    kinds.insert(kinds.end(),
                 {&GraphUnderTest::set_node, &GraphUnderTest::set_node, &GraphUnderTest::set_node,
                  &GraphUnderTest::switch_node, &GraphUnderTest::switch_node,
                  &GraphUnderTest::update_from_source, &GraphUnderTest::try_bad_node_update});
  }
  if (rng_.one_in(3)) {
    updates_ = kinds;
    return;
  }
  for (size_t left = rng_.below(4); left > 0; --left) updates_.push_back(rng_.pick(kinds));
}

void GraphUnderTest::replay() {
  CUstream stream = next_stream();
  const auto launch = changes_streams_ && rng_.one_in(4) ? resolve<PFN_cuGraphLaunch_v10000_ptsz>(
                                                               "cuGraphLaunch", 10000, kPerThread)
                                                         : cuGraphLaunch;
  CHECK(launch(executable_, stream));
  predict(model_, totals_.executions);
  for (const Operation* operation : all_operations(model_)) {
    if (operation->type == CU_GRAPH_NODE_TYPE_EVENT_RECORD) {
      totals_.recorded_events.insert(operation->event);
    }
  }
  ++totals_.replays;
  --replays_left_;
  if (sometimes_waits_ && rng_.one_in(3)) CHECK(cuStreamSynchronize(stream));
}

template <class Predicate>
Operation* GraphUnderTest::any_operation(Predicate wanted) {
  std::vector<Operation*> operations = all_operations(model_);
  std::erase_if(operations, [&](const Operation* operation) { return !wanted(*operation); });
  return operations.empty() ? nullptr : rng_.pick(operations);
}

void GraphUnderTest::set_node() {
  Operation* operation =
      any_operation([](const Operation& each) { return each.type != CU_GRAPH_NODE_TYPE_EMPTY; });
  if (operation == nullptr) return;
  Operation changed = *operation;
  generator_.change(changed);
  if (note(set_in_executable(executable_, changed, any_form()), true, "a node update"))
    *operation = changed;
}

void GraphUnderTest::switch_node() {
  // With no tool loaded, driver 580 faults or computes wrongly on some graphs with disabled nodes.
  if (!is_simulated()) return;
  const bool enable = rng_.one_in(2);
  Operation* operation = any_operation([&](const Operation& each) {
    return each.enabled != enable && (is_kernel(each) || moves_memory(each));
  });
  if (operation == nullptr) return;
  if (note(cuGraphNodeSetEnabled(executable_, operation->node, enable ? 1 : 0), true, "a switch")) {
    operation->enabled = enable;
  }
}

void GraphUnderTest::update_from_new_graph() {
  Model changed = model_;
  generator_.change_some(changed);
  // Built from a copy, because later calls must still name the nodes of the source.
  Model copy = changed;
  CUgraph graph = make_graph(copy, /*may_shuffle=*/!uses_older_update_);
  if (note(update_from(graph), true, "an update from a new graph")) model_ = changed;
  CHECK(cuGraphDestroy(graph));
}

void GraphUnderTest::update_from_source() {
  Model changed = model_;
  generator_.change_some(changed);
  for (const Operation& operation : changed) set_in_graph(operation, any_form());
  if (note(update_from(source_), true, "an update from the source")) model_ = changed;
}

void GraphUnderTest::upload() {
  const auto call = rng_.one_in(2)
                        ? resolve<PFN_cuGraphUpload_v11010_ptsz>("cuGraphUpload", 11010, kPerThread)
                        : cuGraphUpload;
  CHECK(call(executable_, next_stream()));
  wait_for_upload();
}

// A launch is ordered behind earlier launches, but not behind an upload on another stream.
void GraphUnderTest::wait_for_upload() const {
  if (changes_streams_ && !is_simulated()) CHECK(cuCtxSynchronize());
}

void GraphUnderTest::try_other_topology() {
  Model changed = model_;
  generator_.change_some(changed);
  CUgraph graph = make_graph(changed, /*may_shuffle=*/true);
  CUgraphNode extra = nullptr;
  CHECK(cuGraphAddEmptyNode(&extra, graph, &changed.back().node, 1));
  note(update_from(graph), false, "an update from another topology");
  CHECK(cuGraphDestroy(graph));
}

void GraphUnderTest::try_bad_node_update() {
  const Operation* operation =
      any_operation([](const Operation& each) { return is_kernel(each) || !each.child.empty(); });
  if (operation == nullptr) return;
  Operation changed = *operation;
  generator_.change(changed);
  CUgraph other_graph = empty_graph();
  if (rng_.one_in(2)) {
    add_node(other_graph, changed, {});
  } else if (is_kernel(changed)) {
    changed.threads = kTooManyThreads;
  } else {
    changed.child.push_back({.type = CU_GRAPH_NODE_TYPE_EMPTY});
  }
  note(set_in_executable(executable_, changed, any_form()), false, "a bad node update");
  CHECK(cuGraphDestroy(other_graph));
}

Form GraphUnderTest::any_form() {
  constexpr Form kForms[] = {Form::kTyped, Form::kOlder, Form::kGeneral};
  return rng_.pick(kForms);
}

CUstream GraphUnderTest::next_stream() {
  if (changes_streams_) stream_ = rng_.pick(streams_);
  return stream_;
}

CUresult GraphUnderTest::update_from(CUgraph graph) {
  CUgraphExecUpdateResultInfo outcome{};
  if (!uses_older_update_) return cuGraphExecUpdate(executable_, graph, &outcome);
  return resolve<PFN_cuGraphExecUpdate_v10020>("cuGraphExecUpdate", 10020)(
      executable_, graph, &outcome.errorNode, &outcome.result);
}

bool GraphUnderTest::note(CUresult answer, bool meant_to_succeed, const char* update) {
  const bool succeeded = answer == CUDA_SUCCESS;
  totals_.answers_hash = sim::mix(totals_.answers_hash, answer, 1);
  if (succeeded != meant_to_succeed) {
    ++totals_.unexpected_answers;
    std::fprintf(stderr, "%s unexpectedly gave %s\n", update, name_of(answer));
  } else {
    ++(succeeded ? totals_.updates : totals_.refusals);
  }
  return succeeded;
}

}  // namespace gtime::programs
