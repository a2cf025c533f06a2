// Stands in for libtorch: a few operators and autograd nodes under PyTorch's names, which launch
// the kernel that they are told to. tests/e2e/torch_program.py calls them.

#include <nvtx3/nvToolsExt.h>

#include <functional>
#include <map>
#include <string>
#include <thread>

#include "support/gpu.hpp"

using Work = const std::function<void()>&;

// clang-format off
#define GTIME_OPERATORS(X) X(mm) X(addmm) X(linear) X(relu) X(add__Tensor) X(sum_dim_IntList)
#define GTIME_NODES(X) X(AddmmBackward0) X(ReluBackward0) X(ViewBackward0)
#define GTIME_CLASS(name, method) struct name { static void method(Work work); }; void name::method(Work work) { work(); }
#define GTIME_OPERATOR(name) GTIME_CLASS(name, call)
#define GTIME_NODE(name) GTIME_CLASS(name, apply)
#define GTIME_OPERATOR_ENTRY(name) {#name, at::_ops::name::call},
#define GTIME_NODE_ENTRY(name) {#name, torch::autograd::generated::name::apply},

// NOLINTBEGIN(readability-identifier-naming,bugprone-reserved-identifier)
namespace at::_ops { GTIME_OPERATORS(GTIME_OPERATOR) }
namespace torch::autograd { GTIME_CLASS(Engine, evaluate_function) }
namespace torch::autograd::generated { GTIME_NODES(GTIME_NODE) }
// NOLINTEND(readability-identifier-naming,bugprone-reserved-identifier)
// clang-format on

namespace c10 {
struct GradMode {
  static bool is_enabled();
  static inline thread_local bool flag = true;
};
bool GradMode::is_enabled() { return flag; }
}  // namespace c10

namespace {

using namespace gtime::programs;

// `words` are the functions to go through, outermost first, and last the kernel.
void run(std::string_view words, uint64_t ns) {
  static const std::map<std::string, void (*)(Work), std::less<>> functions = {
      GTIME_OPERATORS(GTIME_OPERATOR_ENTRY) GTIME_NODES(GTIME_NODE_ENTRY)};
  static std::map<std::string, CUfunction, std::less<>> kernels;
  const std::string word(words.substr(0, words.find(' ')));
  if (word != words) return functions.at(word)([&] { run(words.substr(word.size() + 1), ns); });
  if (!kernels.contains(word)) kernels[word] = load_kernel(word);
  launch(kernels[word], ns);
}

}  // namespace

extern "C" void stand_in_push(const char* label) { nvtxRangePushA(label); }
extern "C" void stand_in_pop() { nvtxRangePop(); }

extern "C" void stand_in_set_grad(bool is_enabled) { c10::GradMode::flag = is_enabled; }

extern "C" void stand_in_forward(const char* words, uint64_t ns) { run(words, ns); }

// On a thread of its own, as autograd does for a GPU. The list ends with null. An empty
// entry calls `recompute`.
extern "C" void stand_in_backward(const char* const* nodes, uint64_t ns, void (*recompute)()) {
  std::thread([&, context = current_context()] {
    CHECK(cuCtxSetCurrent(context));
    for (; *nodes != nullptr; ++nodes)
      torch::autograd::Engine::evaluate_function(
          [&] { **nodes != 0 ? run(*nodes, ns) : recompute(); });
  }).join();
}
