#pragma once

// A graph as plain data, from which the host works out what its replays must compute.

#include <cuda.h>

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <vector>

namespace gtime::programs {

// One that computes by sim/cuda/mix.h.
struct Kernel {
  std::string name;
  CUfunction function = nullptr;
  CUkernel in_library = nullptr;  // null if it came from a module
  CUmodule module = nullptr;
};

Kernel load_from_module(const std::string& name);
Kernel load_from_library(const std::string& name);

// 64 bits of device memory or of pinned host memory.
struct Cell {
  CUdeviceptr address = 0;
  bool on_host = false;
  uint64_t expected = 0;
};

// Its memory lasts as long as the current context.
class Cells {
 public:
  Cells();

  Cell* take(bool on_host = false);
  // The start of a new device buffer.
  Cell* take_buffer(size_t bytes);
  void clear() { cells_.clear(); }

  // Call these once all work has ended.
  uint64_t hash() const;
  bool are_as_expected() const;

 private:
  Cell* add(CUdeviceptr address, bool on_host);

  CUdeviceptr device_ = 0;
  CUdeviceptr host_ = 0;
  std::deque<Cell> cells_;
};

struct Operation;
// In a topological order.
using Model = std::vector<Operation>;

struct Operation {
  CUgraphNodeType type = CU_GRAPH_NODE_TYPE_KERNEL;
  const Kernel* kernel = nullptr;
  uint64_t duration_ns = 0;
  Cell* target = nullptr;
  Cell* source = nullptr;
  uint64_t salt = 0;  // a memset stores its low half
  unsigned blocks = 1;
  unsigned threads = 1;
  size_t bytes = sizeof(uint64_t);  // of a memset or memcpy
  CUevent event = nullptr;
  Model child;
  std::vector<size_t> dependencies;
  bool enabled = true;
  CUgraphNode node = nullptr;  // in the graph that was last built from this model

  // The cells that it can write, and those that it can read, without a race.
  std::vector<Cell*> own_cells;
  std::vector<Cell*> readable_cells;
};

// Makes each operation depend on the one before it.
Model in_line(Model model);
// The operations on which no other depends.
std::vector<size_t> exits_of(const Model& model);
// Those of child graphs too.
std::vector<Operation*> all_operations(Model& model);

using Executions = std::map<std::string, uint64_t>;

// Brings the cells' expected values up to date with one more replay.
void predict(const Model& model, Executions& executions);

}  // namespace gtime::programs
