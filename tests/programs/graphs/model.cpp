#include "model.hpp"

#include <algorithm>
#include <numeric>

#include "sim/cuda/mix.h"
#include "support/gpu.hpp"

namespace gtime::programs {
namespace {

constexpr size_t kMaxCells = 4096;
// A card may refuse to update a memset to an address that is aligned differently.
constexpr size_t kCellSpacing = 256;

uint64_t value_of(const Cell& cell) {
  if (cell.on_host) return *reinterpret_cast<const uint64_t*>(cell.address);
  uint64_t value = 0;
  CHECK(cuMemcpyDtoH(&value, cell.address, sizeof value));
  return value;
}

void mix_in(const Operation& operation, uint64_t salt) {
  operation.target->expected =
      sim::mix(operation.target->expected, operation.source->expected, salt);
}

}  // namespace

Kernel load_from_module(const std::string& name) {
  CUmodule module = load_module(sim::mix_ptx({name}));
  return {.name = name, .function = function_of(module, name), .module = module};
}

Kernel load_from_library(const std::string& name) {
  Kernel kernel{name};
  CHECK(cuLibraryGetKernel(&kernel.in_library, load_library(sim::mix_ptx({name})), name.c_str()));
  CHECK(cuKernelGetFunction(&kernel.function, kernel.in_library));
  return kernel;
}

Cells::Cells() {
  void* host = nullptr;
  CHECK(cuMemAlloc(&device_, kMaxCells * kCellSpacing));
  CHECK(cuMemHostAlloc(&host, kMaxCells * kCellSpacing, CU_MEMHOSTALLOC_DEVICEMAP));
  host_ = reinterpret_cast<CUdeviceptr>(host);
}

Cell* Cells::take(bool on_host) {
  if (cells_.size() >= kMaxCells) check(CUDA_ERROR_OUT_OF_MEMORY, "taking a cell");
  return add((on_host ? host_ : device_) + cells_.size() * kCellSpacing, on_host);
}

Cell* Cells::take_buffer(size_t bytes) {
  CUdeviceptr address = 0;
  CHECK(cuMemAlloc(&address, bytes));
  return add(address, false);
}

Cell* Cells::add(CUdeviceptr address, bool on_host) {
  const uint64_t value = sim::mix(cells_.size(), 1, 1);
  if (on_host) {
    *reinterpret_cast<uint64_t*>(address) = value;
  } else {
    CHECK(cuMemcpyHtoD(address, &value, sizeof value));
    // The copy may return before its bytes have arrived.
    CHECK(cuStreamSynchronize(nullptr));
  }
  return &cells_.emplace_back(Cell{address, on_host, value});
}

uint64_t Cells::hash() const {
  uint64_t hash = 0;
  for (const Cell& cell : cells_) hash = sim::mix(hash, value_of(cell), 1);
  return hash;
}

bool Cells::are_as_expected() const {
  return std::ranges::all_of(cells_,
                             [](const Cell& cell) { return value_of(cell) == cell.expected; });
}

Model in_line(Model model) {
  for (size_t index = 1; index < model.size(); ++index) model[index].dependencies = {index - 1};
  return model;
}

std::vector<Operation*> all_operations(Model& model) {
  std::vector<Operation*> all;
  for (Operation& operation : model) {
    all.push_back(&operation);
    const std::vector<Operation*> nested = all_operations(operation.child);
    all.insert(all.end(), nested.begin(), nested.end());
  }
  return all;
}

std::vector<size_t> exits_of(const Model& model) {
  std::vector<size_t> exits(model.size());
  std::iota(exits.begin(), exits.end(), 0);
  for (const Operation& operation : model) {
    for (const size_t index : operation.dependencies) std::erase(exits, index);
  }
  return exits;
}

void predict(const Model& model, Executions& executions) {
  for (const Operation& operation : model) {
    if (!operation.enabled) continue;
    if (operation.type == CU_GRAPH_NODE_TYPE_KERNEL) {
      const std::string& name = operation.kernel->name;
      mix_in(operation,
             operation.salt + sim::launch_salt(name, operation.blocks, operation.threads));
      ++executions[name];
    } else if (operation.type == CU_GRAPH_NODE_TYPE_HOST) {
      mix_in(operation, operation.salt);
    } else if (operation.type == CU_GRAPH_NODE_TYPE_MEMCPY) {
      operation.target->expected = operation.source->expected;
    } else if (operation.type == CU_GRAPH_NODE_TYPE_MEMSET) {
      operation.target->expected = (operation.salt << 32) | static_cast<uint32_t>(operation.salt);
    }
    predict(operation.child, executions);
  }
}

}  // namespace gtime::programs
