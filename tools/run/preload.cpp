#include "run/preload.hpp"

#include <unistd.h>

#include <cstdlib>

#include "common/shim.hpp"
#include "config/output_path.hpp"

namespace gtime {

namespace fs = std::filesystem;

void export_run(const fs::path& shim, const CommandLine& line, const fs::path& folder,
                const RunInfo& run) {
  for (const Setting& setting : setting_table()) {
    const auto flag = line.flags.find(setting.name);
    if (flag != line.flags.end() && setting.scope != Setting::Scope::view) {
      set_variable(setting.variable(), flag->second);
    }
  }
  if (find_variable(environ, "GTIME_RUN_ID") != run.id) unsetenv(kRankSlotVariable);
  set_variable("GTIME_OUTPUT", literal_output_pattern(folder));
  set_variable("GTIME_RUN_ID", run.id);
  if (line.settings.counts_from_start()) {
    set_variable(kStartedVariable, std::to_string(run.started_unix_ns));
  }
  // The old run is gone. A straggler of this one must not remove the next.
  unsetenv("GTIME_OVERWRITE");
  if (!line.warnings.empty()) set_variable(kWarnedVariable, warned_mark(line.warnings));
  preload_shim(shim);
}

}  // namespace gtime
