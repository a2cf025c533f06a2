#pragma once

#include <cuda.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <unordered_map>
#include <vector>

#include "clock.h"
#include "ptx.h"

// Commands, and the graphs that are made of them. The rules of state.h hold here too.
namespace gtime::sim {

struct Context;
struct Function;
struct Graph;
struct Node;

struct Dimensions {
  unsigned x = 0;
  unsigned y = 0;
  unsigned z = 0;
};

// What a graph remembers of a launch.
struct KernelCall {
  Function* function = nullptr;
  uint64_t function_id = 0;
  Dimensions grid;
  Dimensions block;
  unsigned shared_bytes = 0;
  std::vector<std::byte> argument_bytes;
  std::vector<void*> arguments;  // into argument_bytes
};

// They outlast a change of the kernel's parameters.
struct KernelAttributes {
  bool cooperative = false;
  bool device_updatable = false;
  int priority = 0;
};

struct Execution {
  Context* context = nullptr;
  int64_t start_ns = 0;
  int64_t end_ns = 0;
};

// Schedules the reads and writes of one execution of a command.
using Effect = std::function<void(const Execution&)>;

// One command, on a stream or in a graph.
struct Work {
  CUgraphNodeType type = CU_GRAPH_NODE_TYPE_KERNEL;
  int64_t duration_ns = 0;
  bool traps = false;
  CUevent event = nullptr;
  uint64_t event_id = 0;
  Effect effect = nullptr;
  bool reads_host = false;
  bool writes_host = false;
  std::shared_ptr<KernelCall> call = nullptr;  // only in a graph
  size_t chosen_body = 0;                      // the one that runs, if there is such a body
  bool crosses_bus = false;                    // a copy that needs a copy engine
  int64_t prologue_ns = 0;  // the part of a kernel's duration that comes before its wait
  KernelRole role = KernelRole::kOrdinary;
  CUdeviceptr slot = 0;  // of a stamp or a gate
  int batch_type = 0;    // what a node reports in place of `type`, if it is a batch of copies
  CUdeviceptr to = 0;    // these three are of a copy or a fill
  CUdeviceptr from = 0;
  size_t bytes = 0;
};

struct Edge {
  Node* node = nullptr;  // the far end
  CUgraphEdgeData data{};
};

struct Node {
  uint64_t id = 0;
  uint64_t original_id = 0;  // of the node that it was cloned from
  Graph* graph = nullptr;
  size_t index = 0;
  Work work;
  KernelAttributes attributes;
  std::vector<Graph*> bodies;  // a child graph, or a conditional node's branches
  std::vector<CUgraph> branch_handles;
  std::vector<Edge> dependencies;
  std::vector<Edge> dependents;
};

struct Graph {
  uint64_t id = 0;
  bool is_body = false;
  std::vector<Node*> nodes;  // in insertion order, which need not be a topological one
  std::unordered_map<uint64_t, Node*> clone_of;
  std::vector<unsigned> conditions;  // a conditional handle is an index here, plus one
};

struct Plan;

// A node as it was instantiated or last updated.
struct Step {
  Node* node = nullptr;  // may be dead by now
  uint64_t node_id = 0;
  Work work;
  KernelAttributes attributes;
  bool enabled = true;
  std::vector<Plan> bodies;
  std::vector<size_t> dependencies;
  std::vector<size_t> dependents;
  std::vector<bool> is_programmatic;  // for each dependency
  // In the latest launch: when a programmatic dependent may begin, and when it ends.
  int64_t begin_ns = 0;
  int64_t end_ns = 0;
  Moment event_time;  // what an event node sets or waits for in the latest launch
};

struct Plan {
  std::vector<Step> steps;  // in the order of the graph's nodes
  std::vector<size_t> run_order;
};

struct GraphExec {
  uint64_t graph_id = 0;
  cuuint64_t flags = 0;
  Plan plan;
  std::unordered_map<uint64_t, Step*> step_of_node;
  int64_t event_nodes = 0;
  Moment done = make_moment(0);
};

}  // namespace gtime::sim
