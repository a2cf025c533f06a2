#include "process/child_environment.hpp"

#include <unistd.h>

#include "loader/hook.hpp"
#include "loader/link_chain.hpp"
#include "process/next_function.hpp"
#include "startup/startup.hpp"

namespace gtime {
namespace {

// Shells define a setenv of their own, which must not run before they have started.
constinit NextFunction<int(const char*, const char*, int)> next_setenv("setenv");

// By the shim's soname, which finds it only where it is loaded already. A child process that has
// lost the preload then loads nothing.
void offer_to_nvtx() {
  constexpr const char* kVariable = "NVTX_INJECTION64_PATH";
  if (find_hook("InitializeInjectionNvtx2") == nullptr || !startup().settings_error.empty() ||
      startup().settings.no_ranges || !find_variable(environ, kVariable).value_or("").empty()) {
    return;
  }
  next_setenv.get()(kVariable, shim_object().soname(), 1);
}

}  // namespace

void export_child_environment() {
  for (const auto& [name, value] : startup().child_environment)
    next_setenv.get()(name.c_str(), value.c_str(), 1);
  offer_to_nvtx();
}

}  // namespace gtime
