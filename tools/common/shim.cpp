#include "common/shim.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>

#include "config/settings.hpp"

namespace gtime {
namespace {

namespace fs = std::filesystem;

// After what the user has there, which therefore keeps its place.
void add_to_list(const std::string& name, const std::string& item) {
  const std::string_view items = find_variable(environ, name).value_or("");
  set_variable(name, items.empty() ? item : fmt::format("{}:{}", items, item));
}

}  // namespace

fs::path find_shim() {
  const fs::path prefix = fs::read_symlink("/proc/self/exe").parent_path().parent_path();
  fs::path shim = prefix / "lib" / kShimFile;
  // pip install --target leaves only this one.
  const fs::path copy = prefix / "libexec/gtime" / kShimFile;
  if (access(shim.c_str(), F_OK) != 0 && access(copy.c_str(), F_OK) == 0) shim = copy;
  if (access(shim.c_str(), R_OK) != 0)
    throw fmt::system_error(errno, "cannot read {}", shim.native());
  if (shim.native().find_first_of(":;") != std::string::npos) {
    throw std::runtime_error(
        fmt::format("cannot preload {}: the dynamic loader splits paths at ':' and ';'; move gtime",
                    shim.native()));
  }
  return shim;
}

void set_variable(const std::string& name, const std::string& value) {
  if (setenv(name.c_str(), value.c_str(), 1) != 0)
    throw fmt::system_error(errno, "cannot set {}", name);
}

void stop_preloading_shim() {
  std::vector<std::string_view> preloads =
      split(find_variable(environ, "LD_PRELOAD").value_or(""), ": ");
  const auto is_shim = [](std::string_view each) { return fs::path(each).filename() == kShimFile; };
  if (std::erase_if(preloads, is_shim) == 0) return;
  if (preloads.empty()) {
    unsetenv("LD_PRELOAD");
  } else {
    set_variable("LD_PRELOAD", joined(preloads, ":"));
  }
}

bool is_shim_preloaded() {
  return find_variable(environ, "LD_PRELOAD").value_or("").find(kShimFile) !=
         std::string_view::npos;
}

void forget_enclosing_run() {
  for (const std::string& name : variable_names(environ)) {
    if (lowercase(name).starts_with("gtime_")) unsetenv(name.c_str());
  }
  stop_preloading_shim();
}

void preload_shim(const fs::path& shim) {
  // Two copies would each count every launch.
  stop_preloading_shim();
  // LD_PRELOAD splits at spaces too, but the search path does not.
  const bool has_space = shim.native().find(' ') != std::string::npos;
  if (has_space) add_to_list("LD_LIBRARY_PATH", shim.parent_path());
  add_to_list("LD_PRELOAD", has_space ? shim.filename() : shim);
  // A program with a shared AddressSanitizer otherwise refuses to start after any preload.
  add_to_list("ASAN_OPTIONS", "verify_asan_link_order=0");
}

}  // namespace gtime
