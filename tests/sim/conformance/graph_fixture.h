#pragma once

#include <initializer_list>
#include <vector>

#include "fixture.h"

namespace gtime::conformance {

using Nodes = std::vector<CUgraphNode>;

// The parameters of a launch of the computing kernel. It points into itself.
struct MixLaunch {
  MixLaunch(CUfunction function, CUdeviceptr cell, uint64_t salt, uint64_t duration_ns);
  MixLaunch(const MixLaunch&) = delete;
  MixLaunch& operator=(const MixLaunch&) = delete;

  uint64_t values[4];
  void* arguments[4]{&values[0], &values[1], &values[2], &values[3]};
  CUDA_KERNEL_NODE_PARAMS node{};
};

Nodes nodes_of(CUgraph graph);
CUgraph child_of(CUgraphNode node);
CUgraphNode add_child(CUgraph graph, CUgraph child, const Nodes& after = {});
CUgraphNode add_record(CUgraph graph, CUevent event, const Nodes& after = {});
CUresult update(CUgraphExec exec, CUgraph graph);

// Kernels mix their salts into one cell, which then tells which of them ran and in what order.
class GraphTest : public DriverTest {
 protected:
  void SetUp() override;
  void TearDown() override;

  // These last until the end of the test.
  CUgraph make_graph();
  CUgraph clone_of(CUgraph graph);
  CUgraphExec instantiate(CUgraph graph);
  CUgraph make_line(std::initializer_list<uint64_t> salts, uint64_t duration_ns = 0);

  CUgraphNode add_mix(CUgraph graph, uint64_t salt, const Nodes& after = {},
                      uint64_t duration_ns = 0);
  CUresult set_salt(CUgraphExec exec, CUgraphNode node, uint64_t salt);
  CUresult set_salt(CUgraphNode node, uint64_t salt);

  // Waits for the context, and empties the cell.
  uint64_t take_result();
  uint64_t result_of(CUgraphExec exec);
  static uint64_t mixed(std::initializer_list<uint64_t> salts);

  CUmodule mix_module_ = nullptr;
  CUfunction mix_ = nullptr;
  CUdeviceptr cell_ = 0;

 private:
  std::vector<CUgraph> graphs_;
  std::vector<CUgraphExec> execs_;
};

}  // namespace gtime::conformance
