// Changes to an executable graph. One that is refused changes nothing.

#include <algorithm>
#include <utility>

#include "graph_api.h"
#include "internal.h"

namespace gtime::sim {
namespace {

constexpr size_t kUnpaired = SIZE_MAX;

enum class Pairing { kFromExits, kByInsertion };

Step& find_step(CUgraphExec handle, CUgraphNode node) {
  const auto& step_of_node = find_exec(handle).step_of_node;
  const auto found = step_of_node.find(find_node(node).id);
  require(found != step_of_node.end());
  return *found->second;
}

Step& find_switchable_step(CUgraphExec handle, CUgraphNode node) {
  Step& step = find_step(handle, node);
  require(step.work.type == CU_GRAPH_NODE_TYPE_KERNEL ||
          step.work.type == CU_GRAPH_NODE_TYPE_MEMCPY ||
          step.work.type == CU_GRAPH_NODE_TYPE_MEMSET);
  return step;
}

bool keeps_memory_kinds(const Work& old, const Work& fresh) {
  return old.reads_host == fresh.reads_host && old.writes_host == fresh.writes_host;
}

bool keeps_context(const Work& old, const Work& fresh) {
  if (fresh.call == nullptr) return true;
  return is_loaded(*fresh.call) &&
         (!is_loaded(*old.call) || old.call->function->context == fresh.call->function->context);
}

std::vector<size_t> exits_of(const Plan& plan) {
  std::vector<size_t> exits;
  for (size_t index = 0; index < plan.steps.size(); ++index) {
    if (plan.steps[index].dependents.empty()) exits.push_back(index);
  }
  return exits;
}

// Pairs the steps of two plans, and gives the old ones the work of the fresh ones.
class Update {
 public:
  explicit Update(Pairing pairing) : pairing_(pairing) {}

  bool apply(Plan& old, const Plan& fresh) {
    if (!match(old, fresh)) return false;
    for (const auto& [step, work] : changes_) step->work = *work;
    return true;
  }

  const CUgraphExecUpdateResultInfo& outcome() const { return outcome_; }

 private:
  struct Pairs {
    // False if either step has another partner already.
    bool add(size_t old, size_t fresh) {
      if (old_of_fresh[fresh] != kUnpaired || taken[old]) return old_of_fresh[fresh] == old;
      old_of_fresh[fresh] = old;
      taken[old] = true;
      unvisited.push_back(fresh);
      return true;
    }

    std::vector<size_t> old_of_fresh;
    std::vector<bool> taken;
    std::vector<size_t> unvisited;
  };

  bool refuse(CUgraphExecUpdateResult result, const Step* step = nullptr,
              const Step* dependency = nullptr) {
    outcome_.result = result;
    if (step != nullptr) outcome_.errorNode = driver().nodes.handle(*step->node);
    if (dependency != nullptr) outcome_.errorFromNode = driver().nodes.handle(*dependency->node);
    return false;
  }

  bool match(Plan& old, const Plan& fresh) {
    constexpr auto kTopology = CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
    const size_t count = old.steps.size();
    if (fresh.run_order.size() != count || fresh.steps.size() != count) return refuse(kTopology);
    Pairs pairs{std::vector(count, kUnpaired), std::vector<bool>(count)};
    if (pairing_ == Pairing::kByInsertion) {
      for (size_t index = 0; index < count; ++index) pairs.add(index, index);
    } else {
      const std::vector<size_t> old_exits = exits_of(old);
      const std::vector<size_t> exits = exits_of(fresh);
      if (exits.size() != old_exits.size()) return refuse(kTopology, &fresh.steps[exits.back()]);
      for (size_t index = 0; index < exits.size(); ++index) {
        pairs.add(old_exits[index], exits[index]);
      }
    }
    while (!pairs.unvisited.empty()) {
      const Step& step = fresh.steps[pairs.unvisited.back()];
      Step& old_step = old.steps[pairs.old_of_fresh[pairs.unvisited.back()]];
      pairs.unvisited.pop_back();
      if (step.dependencies.size() != old_step.dependencies.size()) return refuse(kTopology, &step);
      for (size_t edge = 0; edge < step.dependencies.size(); ++edge) {
        if (!pairs.add(old_step.dependencies[edge], step.dependencies[edge])) {
          return refuse(kTopology, &step, &fresh.steps[step.dependencies[edge]]);
        }
      }
      if (!match(old_step, step)) return false;
    }
    return true;
  }

  bool match(Step& old, const Step& fresh) {
    if (old.work.type != fresh.work.type) {
      return refuse(CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED, &fresh);
    }
    if (!keeps_context(old.work, fresh.work)) {
      return refuse(CU_GRAPH_EXEC_UPDATE_ERROR_UNSUPPORTED_FUNCTION_CHANGE, &fresh);
    }
    if (!keeps_memory_kinds(old.work, fresh.work) || old.bodies.size() != fresh.bodies.size()) {
      return refuse(CU_GRAPH_EXEC_UPDATE_ERROR_PARAMETERS_CHANGED, &fresh);
    }
    if (old.attributes.cooperative != fresh.attributes.cooperative) {
      return refuse(CU_GRAPH_EXEC_UPDATE_ERROR_ATTRIBUTES_CHANGED, &fresh);
    }
    if (old.attributes.device_updatable || fresh.attributes.device_updatable) {
      return refuse(CU_GRAPH_EXEC_UPDATE_ERROR_NOT_SUPPORTED, &fresh);
    }
    for (size_t index = 0; index < old.bodies.size(); ++index) {
      if (!match(old.bodies[index], fresh.bodies[index])) return false;
    }
    changes_.emplace_back(&old, &fresh.work);
    return true;
  }

  Pairing pairing_;
  std::vector<std::pair<Step*, const Work*>> changes_;
  CUgraphExecUpdateResultInfo outcome_{};
};

}  // namespace

void exec_set(CUgraphExec handle, CUgraphNode node, CUgraphNodeParams* parameters) {
  const Lock lock = lock_driver();
  Step& step = find_step(handle, node);
  require(step.work.type == required(parameters).type);
  require(has_settable_parameters(step.work.type), CUDA_ERROR_NOT_SUPPORTED);
  Work work = work_of(*parameters);
  require(keeps_context(step.work, work) && keeps_memory_kinds(step.work, work));
  if (work.type == CU_GRAPH_NODE_TYPE_GRAPH) {
    const Plan child = plan_of(find_graph(parameters->graph.graph));
    require(Update(Pairing::kByInsertion).apply(step.bodies.front(), child));
  }
  step.work = std::move(work);
}

void exec_set_enabled(CUgraphExec handle, CUgraphNode node, unsigned enabled) {
  const Lock lock = lock_driver();
  find_switchable_step(handle, node).enabled = enabled != 0;
}

void exec_get_enabled(CUgraphExec handle, CUgraphNode node, unsigned* enabled) {
  const Lock lock = lock_driver();
  required(enabled) = find_switchable_step(handle, node).enabled ? 1 : 0;
}

CUresult exec_update_v1(CUgraphExec handle, CUgraph graph, CUgraphNode* error_node,
                        CUgraphExecUpdateResult* result) {
  required(result) = CU_GRAPH_EXEC_UPDATE_ERROR;
  CUgraphExecUpdateResultInfo outcome{};
  const CUresult code = exec_update(handle, graph, &outcome);
  *result = outcome.result;
  if (error_node != nullptr) *error_node = outcome.errorNode;
  return code;
}

CUresult exec_update(CUgraphExec handle, CUgraph graph, CUgraphExecUpdateResultInfo* outcome) {
  required(outcome) = {CU_GRAPH_EXEC_UPDATE_ERROR};
  const Lock lock = lock_driver();
  Update update(Pairing::kFromExits);
  const bool applied = update.apply(find_exec(handle).plan, plan_of(find_graph(graph)));
  *outcome = update.outcome();
  return applied ? CUDA_SUCCESS : CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE;
}

}  // namespace gtime::sim
