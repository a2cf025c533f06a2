// Each cell has one writer, and is read only by operations that run before or after that writer.
// Reading what a later operation wrote carries values from one replay into the next.

#include "generator.hpp"

#include <algorithm>
#include <set>

#include "support/gpu.hpp"

namespace gtime::programs {
namespace {

constexpr size_t kMaxNodes = 16;
constexpr size_t kMaxChildNodes = 4;
constexpr int kDeepestChild = 2;
// Mostly longer than a launch call, so that replays queue up.
constexpr uint64_t kDurationsNs[] = {0, 3'000, 10'000, 20'000, 40'000};
constexpr unsigned kBlockCounts[] = {1, 2, 7, 64};
constexpr unsigned kThreadCounts[] = {1, 32, 96, 256};

void add_written_cells(const Operation& operation, std::vector<Cell*>& cells) {
  cells.insert(cells.end(), operation.own_cells.begin(), operation.own_cells.end());
  for (const Operation& nested : operation.child) add_written_cells(nested, cells);
}

void find_readable_cells(Model& model, const std::vector<Cell*>& outer_cells) {
  std::vector<std::set<size_t>> ancestors(model.size());
  for (size_t index = 0; index < model.size(); ++index) {
    for (const size_t dependency : model[index].dependencies) {
      ancestors[index].insert(dependency);
      ancestors[index].insert(ancestors[dependency].begin(), ancestors[dependency].end());
    }
  }
  for (size_t index = 0; index < model.size(); ++index) {
    Operation& operation = model[index];
    std::vector<Cell*> cells = outer_cells;
    cells.insert(cells.end(), operation.own_cells.begin(), operation.own_cells.end());
    for (size_t other = 0; other < model.size(); ++other) {
      if (ancestors[index].contains(other) || ancestors[other].contains(index)) {
        add_written_cells(model[other], cells);
      }
    }
    find_readable_cells(operation.child, cells);
    std::erase_if(cells, [&](const Cell* cell) {
      return operation.type ==
             (cell->on_host ? CU_GRAPH_NODE_TYPE_MEMCPY : CU_GRAPH_NODE_TYPE_HOST);
    });
    operation.readable_cells = std::move(cells);
  }
}

void join_exits(Model& model) {
  for (const size_t exit : exits_of(model)) {
    if (exit + 1 < model.size()) model.back().dependencies.push_back(exit);
  }
}

bool writes_memory(CUgraphNodeType type) {
  return type == CU_GRAPH_NODE_TYPE_KERNEL || type == CU_GRAPH_NODE_TYPE_MEMCPY ||
         type == CU_GRAPH_NODE_TYPE_MEMSET || type == CU_GRAPH_NODE_TYPE_HOST;
}

}  // namespace

Generator::~Generator() {
  for (CUevent event : events_) CHECK(cuEventDestroy(event));
}

Model Generator::make_model(bool for_capture) {
  std::vector<CUgraphNodeType> types(6, CU_GRAPH_NODE_TYPE_KERNEL);
  for (const CUgraphNodeType type :
       {CU_GRAPH_NODE_TYPE_MEMCPY, CU_GRAPH_NODE_TYPE_MEMSET, CU_GRAPH_NODE_TYPE_HOST,
        CU_GRAPH_NODE_TYPE_EMPTY, CU_GRAPH_NODE_TYPE_GRAPH}) {
    const bool capturable = writes_memory(type);
    if (rng_.one_in(2) && (capturable || !for_capture)) types.push_back(type);
  }
  if (rng_.one_in(5)) {
    types.insert(types.end(), {CU_GRAPH_NODE_TYPE_EVENT_RECORD, CU_GRAPH_NODE_TYPE_WAIT_EVENT});
  }
  Model model = make_shape(types, kMaxNodes, 0);
  find_readable_cells(model, {});
  for (Operation* operation : all_operations(model)) change(*operation);
  return model;
}

Model Generator::make_shape(const std::vector<CUgraphNodeType>& types, size_t max_nodes,
                            int depth) {
  Model model(rng_.between(1, max_nodes));
  const size_t branching = rng_.below(3);
  for (size_t index = 0; index < model.size(); ++index) {
    Operation& operation = model[index];
    operation.type = rng_.pick(types);
    operation.dependencies = choose_dependencies(index, branching);
    if (operation.type == CU_GRAPH_NODE_TYPE_GRAPH) {
      if (depth < kDeepestChild) {
        operation.child = make_shape(types, kMaxChildNodes, depth + 1);
      } else {
        operation.type = CU_GRAPH_NODE_TYPE_KERNEL;
      }
    }
    if (!writes_memory(operation.type)) continue;
    const bool on_host = operation.type == CU_GRAPH_NODE_TYPE_HOST ||
                         (operation.type == CU_GRAPH_NODE_TYPE_KERNEL && rng_.one_in(5));
    operation.own_cells = {cells_.take(on_host), cells_.take(on_host)};
  }
  if (branching > 0 && rng_.one_in(2)) join_exits(model);
  return model;
}

// With no branching the model is a chain.
std::vector<size_t> Generator::choose_dependencies(size_t index, size_t branching) {
  if (index == 0) return {};
  if (rng_.below(3) >= branching) return {index - 1};
  std::vector<size_t> dependencies;
  for (size_t tries = rng_.below(4); tries > 0; --tries) {
    const size_t earlier = rng_.below(index);
    if (std::ranges::count(dependencies, earlier) == 0) dependencies.push_back(earlier);
  }
  return dependencies;
}

CUevent Generator::make_event(bool recorded) {
  CUevent& event = events_.emplace_back();
  CHECK(cuEventCreate(&event, CU_EVENT_DEFAULT));
  if (recorded) {
    static CUstream idle = create_stream();
    CHECK(cuEventRecord(event, idle));
  }
  return event;
}

void Generator::change(Operation& operation) {
  change_some(operation.child);
  if (operation.type == CU_GRAPH_NODE_TYPE_EVENT_RECORD) operation.event = make_event(false);
  if (operation.type == CU_GRAPH_NODE_TYPE_WAIT_EVENT) operation.event = make_event(true);
  if (!writes_memory(operation.type)) return;
  operation.salt = rng_.any();
  operation.target = rng_.pick(operation.own_cells);
  do {
    operation.source = rng_.pick(operation.readable_cells);
  } while (operation.source == operation.target);
  if (operation.kernel != nullptr && rng_.one_in(2)) return;  // only its arguments change
  operation.kernel = &kernels_[rng_.below(kernels_.size())];
  operation.duration_ns = rng_.pick(kDurationsNs);
  operation.blocks = rng_.pick(kBlockCounts);
  operation.threads = rng_.pick(kThreadCounts);
}

void Generator::change_some(Model& model) {
  for (Operation& operation : model) {
    if (rng_.one_in(2)) change(operation);
  }
}

}  // namespace gtime::programs
