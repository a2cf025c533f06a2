#pragma once

// Makes a CUDA graph from its host-side model (model.hpp). Each function notes the graph's nodes in
// the model.

#include <cuda.h>

#include "model.hpp"
#include "nodes.hpp"

namespace gtime::programs {

CUgraph empty_graph();
CUgraph build(Model& model, Form form = Form::kTyped);
// Adds the nodes in the given order of their indices, and the edges afterwards.
CUgraph build_in_order(Model& model, const std::vector<size_t>& order, Form form);
// By stream capture, with a stream for each branch.
CUgraph capture(Model& model);
// For a graph whose nodes were added in the model's order.
void find_nodes(CUgraph graph, Model& model);

}  // namespace gtime::programs
