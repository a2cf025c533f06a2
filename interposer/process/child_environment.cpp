#include "process/child_environment.hpp"

#include <unistd.h>

#include <string>
#include <vector>

#include "loader/hook.hpp"
#include "loader/link_chain.hpp"
#include "process/next_function.hpp"
#include "startup/startup.hpp"

namespace gtime {
namespace {

// Shells define a setenv of their own, which must not run before they have started.
constinit NextFunction<int(const char*, const char*, int)> next_setenv("setenv");

void set_variable(const std::string& name, const std::string& value) {
  if (is_preloaded() || find_variable(environ, name)) {
    next_setenv.get()(name.c_str(), value.c_str(), 1);
    return;
  }
  // setenv may free the list while another thread reads it. Neither list is ever freed.
  auto& entries = *new std::vector<char*>;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry)
    entries.push_back(*entry);
  entries.push_back((new std::string(name + '=' + value))->data());
  entries.push_back(nullptr);
  __atomic_store_n(&environ, entries.data(), __ATOMIC_RELEASE);
}

// By the shim's soname, which finds it only where it is loaded already. A child process that has
// lost the preload then loads nothing.
void offer_to_nvtx() {
  constexpr const char* kVariable = "NVTX_INJECTION64_PATH";
  if (find_hook("InitializeInjectionNvtx2") == nullptr || !startup().settings_error.empty() ||
      startup().settings.no_ranges || !find_variable(environ, kVariable).value_or("").empty()) {
    return;
  }
  set_variable(kVariable, shim_object().soname());
}

}  // namespace

void export_child_environment() {
  for (const auto& [name, value] : startup().child_environment) set_variable(name, value);
  offer_to_nvtx();
}

}  // namespace gtime
