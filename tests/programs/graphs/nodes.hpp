#pragma once

// The driver's calls for one node of a graph, in each of their forms.

#include <cuda.h>

#include "model.hpp"
#include "support/gpu.hpp"

namespace gtime::programs {

// A call for one type of node, its older ABI if it has one, or the call that takes any type.
enum class Form { kTyped, kOlder, kGeneral };

template <class Pointer>
Pointer resolve(const char* name, int version, cuuint64_t flags = CU_GET_PROC_ADDRESS_DEFAULT) {
  void* function = nullptr;
  CHECK(cuGetProcAddress(name, &function, version, flags, nullptr));
  if (function == nullptr) check(CUDA_ERROR_NOT_FOUND, name);
  return reinterpret_cast<Pointer>(function);
}

// An operation as the driver takes it. It points into itself, so it cannot be copied.
class Parameters {
 public:
  explicit Parameters(const Operation& operation);
  Parameters(const Parameters&) = delete;
  Parameters& operator=(const Parameters&) = delete;
  ~Parameters();

  CUgraphNodeParams general() const;

  CUgraphNodeType type;
  CUcontext context = current_context();
  CUDA_KERNEL_NODE_PARAMS kernel{};
  CUDA_KERNEL_NODE_PARAMS_v1 older_kernel{};
  CUDA_MEMCPY3D copy{};
  CUDA_MEMSET_NODE_PARAMS fill{};
  CUDA_HOST_NODE_PARAMS host{};
  CUevent event = nullptr;
  CUgraph child = nullptr;

 private:
  uint64_t values_[4]{};
  void* arguments_[4]{&values_[0], &values_[1], &values_[2], &values_[3]};
};

// Also notes the nodes in the operation and in its children.
void add_node(CUgraph graph, Operation& operation, const std::vector<CUgraphNode>& dependencies,
              Form form = Form::kTyped);
void set_in_graph(const Operation& operation, Form form);
CUresult set_in_executable(CUgraphExec executable, const Operation& operation,
                           Form form = Form::kTyped);
// A stream cannot take an empty node or a child graph.
void enqueue(const Operation& operation, CUstream stream);

}  // namespace gtime::programs
