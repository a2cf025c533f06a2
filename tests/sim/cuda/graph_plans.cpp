// Instantiation: an executable graph is a copy that does not depend on its source.

#include <algorithm>

#include "controls.h"
#include "graph_api.h"
#include "internal.h"

namespace gtime::sim {
namespace {

constexpr cuuint64_t kKnownInstantiateFlags =
    CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH | CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD |
    CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH | CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY;

// Follows each branch to its end before it starts the next. Leaves out the steps of a cycle.
std::vector<size_t> depth_first_order(const std::vector<Step>& steps) {
  std::vector<size_t> order;
  std::vector<size_t> ready;
  std::vector<size_t> unmet(steps.size());
  for (size_t index = steps.size(); index-- > 0;) {
    unmet[index] = steps[index].dependencies.size();
    if (unmet[index] == 0) ready.push_back(index);
  }
  while (!ready.empty()) {
    order.push_back(ready.back());
    ready.pop_back();
    const std::vector<size_t>& dependents = steps[order.back()].dependents;
    std::for_each(dependents.rbegin(), dependents.rend(), [&](size_t next) {
      if (--unmet[next] == 0) ready.push_back(next);
    });
  }
  return order;
}

bool runs_without_host(CUgraphNodeType type) {
  return type == CU_GRAPH_NODE_TYPE_KERNEL || type == CU_GRAPH_NODE_TYPE_MEMCPY ||
         type == CU_GRAPH_NODE_TYPE_MEMSET || type == CU_GRAPH_NODE_TYPE_GRAPH ||
         type == CU_GRAPH_NODE_TYPE_EMPTY;
}

void check_plan(const Plan& plan, bool on_device, CUDA_GRAPH_INSTANTIATE_PARAMS& outcome) {
  if (plan.run_order.size() != plan.steps.size()) {
    outcome.result_out = CUDA_GRAPH_INSTANTIATE_INVALID_STRUCTURE;
    fail(CUDA_ERROR_INVALID_VALUE);
  }
  for (const Step& step : plan.steps) {
    if (on_device && !runs_without_host(step.work.type)) {
      outcome.result_out = CUDA_GRAPH_INSTANTIATE_NODE_OPERATION_NOT_SUPPORTED;
      outcome.hErrNode_out = driver().nodes.handle(*step.node);
      fail(CUDA_ERROR_INVALID_VALUE);
    }
    require(step.work.call == nullptr || is_loaded(*step.work.call));
    for (const Plan& body : step.bodies) {
      check_plan(body, on_device || step.work.type == CU_GRAPH_NODE_TYPE_CONDITIONAL, outcome);
    }
  }
}

void check_first_instance(const Graph& graph) {
  driver().execs.for_each(
      [&](const GraphExec& exec) { require(exec.graph_id != graph.id, CUDA_ERROR_NOT_SUPPORTED); });
}

void index_steps(GraphExec& exec, Plan& plan) {
  for (Step& step : plan.steps) {
    exec.step_of_node[step.node_id] = &step;
    if (step.work.type == CU_GRAPH_NODE_TYPE_EVENT_RECORD) ++exec.event_nodes;
    for (Plan& body : step.bodies) index_steps(exec, body);
  }
}

}  // namespace

GraphExec& find_exec(CUgraphExec handle) {
  return driver().execs.get(handle, CUDA_ERROR_INVALID_VALUE);
}

Plan plan_of(const Graph& graph) {
  Plan plan;
  plan.steps.reserve(graph.nodes.size());
  for (Node* node : graph.nodes) {
    Step& step = plan.steps.emplace_back(Step{node, node->id, node->work, node->attributes});
    for (const Graph* body : node->bodies) step.bodies.push_back(plan_of(*body));
    for (const Edge& edge : node->dependencies) {
      step.dependencies.push_back(edge.node->index);
      step.is_programmatic.push_back(edge.data.type == CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC);
    }
    for (const Edge& edge : node->dependents) step.dependents.push_back(edge.node->index);
  }
  plan.run_order = depth_first_order(plan.steps);
  return plan;
}

void graph_instantiate_v1(CUgraphExec* exec, CUgraph handle, CUgraphNode* /*error_node*/, char* log,
                          size_t log_capacity) {
  if (log != nullptr && log_capacity > 0) *log = '\0';
  graph_instantiate_with_flags(exec, handle, 0);
}

void graph_instantiate_with_flags(CUgraphExec* exec, CUgraph handle, unsigned long long flags) {
  require((flags & CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD) == 0);  // it has no stream to upload in
  CUDA_GRAPH_INSTANTIATE_PARAMS parameters{.flags = flags};
  graph_instantiate(exec, handle, &parameters);
}

void graph_instantiate(CUgraphExec* exec, CUgraph handle,
                       CUDA_GRAPH_INSTANTIATE_PARAMS* parameters) {
  const cuuint64_t flags = required(parameters).flags;
  parameters->result_out = CUDA_GRAPH_INSTANTIATE_ERROR;
  parameters->hErrNode_out = nullptr;
  CUgraphExec& result = required(exec);
  const bool on_device = (flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH) != 0;
  require((flags & ~kKnownInstantiateFlags) == 0);
  require(!on_device || (flags & CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH) == 0);

  Lock lock = lock_driver();
  Context& context = current_context();
  if (controls().instantiation_waits) finish(lock, context, end_of_work(context));
  Stream* upload_stream = (flags & CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD) != 0
                              ? &stream_with_room(lock, parameters->hUploadStream)
                              : nullptr;
  if (upload_stream != nullptr) check_not_capturing(*upload_stream);
  const Graph& graph = find_graph(handle);
  Plan plan = plan_of(graph);
  require(!on_device || !plan.steps.empty());
  check_plan(plan, on_device, *parameters);
  if (!can_clone(graph)) check_first_instance(graph);

  GraphExec& made = driver().execs.create();
  made.graph_id = graph.id;
  made.flags = flags & ~cuuint64_t{CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD};
  made.plan = std::move(plan);
  index_steps(made, made.plan);
  if (upload_stream != nullptr) upload_in(*upload_stream, made);
  parameters->result_out = CUDA_GRAPH_INSTANTIATE_SUCCESS;
  result = driver().execs.handle(made);
}

void exec_get_flags(CUgraphExec handle, cuuint64_t* flags) {
  const Lock lock = lock_driver();
  required(flags) = find_exec(handle).flags;
}

// Launches that are queued carry on: their times and effects are already scheduled.
void exec_destroy(CUgraphExec handle) {
  const Lock lock = lock_driver();
  driver().execs.destroy(find_exec(handle));
}

}  // namespace gtime::sim
