#include "analysis/load/view.hpp"
#include "gtime/commands.hpp"
#include "record/folder/run_folder.hpp"

namespace gtime {

std::vector<std::filesystem::path> named_folders(const CommandLine& line) {
  if (!line.operands.empty()) return {line.operands.begin(), line.operands.end()};
  if (const auto newest = newest_run(".")) return {newest->filename()};
  throw BadSetting("no run in the current folder; name one, or record one with gtime-run");
}

Run load_named_run(const CommandLine& line) {
  Run run = load_for_view(named_folders(line), line.settings.view);
  filter_names(run, line.settings);
  return run;
}

}  // namespace gtime
