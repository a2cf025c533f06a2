// Names the operator of a launch: the framework's, or else the library's function.

#include "names/operators.hpp"

#include <ranges>

#include "analysis/sites/call_sites.hpp"
#include "analysis/sites/code_owners.hpp"
#include "analysis/sites/module_cache.hpp"
#include "names/python_files.hpp"
#include "names/spellings.hpp"
#include "names/text.hpp"

namespace gtime {
namespace {

// The function by which the program entered a vendor's library, such as cudnnBackendExecute.
std::string library_entry_of(const ProcessRecord& record, const CallStack& stack,
                             ModuleCache& cache) {
  for (const NativeFrame& frame : stack.native | std::views::reverse) {
    const Module* module = find_by_id(record.modules, frame.module);
    if (module == nullptr || owner_of_module(module->path) != ModuleOwner::vendor) continue;
    const std::string_view stem = up_to_any(file_name_of(module->path), ".-");
    if (equals_any(stem, {"libcuda", "libcudart", "libamdhip64", "libgtime"})) return {};
    std::string name = cache.frames_at(*module, frame.address).back().function.plain;
    if (!name.empty()) return name;
  }
  return {};
}

bool is_of_xla(const ProcessRecord& record, const CallStack& stack) {
  return std::ranges::any_of(stack.native, [&](const NativeFrame& frame) {
    const Module* module = find_by_id(record.modules, frame.module);
    return module != nullptr &&
           (installed_package_of(module->path).starts_with("jax") ||
            starts_with_any(file_name_of(module->path), {"xla_", "pjrt_", "libpjrt"}));
  });
}

bool is_compiled_by_inductor(const ProcessRecord& record, const CallStack& stack) {
  return std::ranges::any_of(stack.python, [&](uint32_t id) {
    const PythonFrame* frame = find_by_id(record.python_frames, id);
    return frame != nullptr && is_inductor_file(frame->file);
  });
}

}  // namespace

std::string CallSites::operator_of(const ProcessRecord& record, uint32_t row_id,
                                   uint32_t stack_id) {
  const CallStack* stack = find_by_id(record.stacks, stack_id);
  if (stack != nullptr && !stack->operators.empty()) return aten_name(stack->operators.front());
  const Row* row = find_by_id(record.rows, row_id);
  if (row == nullptr) return {};
  if (const LibraryCall* call = find_by_id(record.library_calls, row->call)) return call->function;
  if (stack == nullptr) return {};
  if (is_compiled_by_inductor(record, *stack)) return "torch.compile";
  if (std::string entry = library_entry_of(record, *stack, *cache_); !entry.empty()) return entry;
  const Kernel* kernel = find_by_id(record.kernels, row->kernel);
  if (kernel == nullptr || kernel->kind != WorkKind::kernel || !is_of_xla(record, *stack))
    return {};
  // A mangled name is of a library's kernel, or one that was written by hand.
  const std::string& name = kernel->mangled.text();
  return name.starts_with("_Z") ? "xla::custom_call" : xla_name(name);
}

}  // namespace gtime
