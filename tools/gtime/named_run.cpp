#include "gtime/named_run.hpp"

#include <fmt/format.h>

#include "analysis/refilter.hpp"
#include "record/run_folder.hpp"

namespace gtime {
namespace {

std::filesystem::path folder_of(const std::vector<std::string>& operands) {
  if (operands.size() > 1)
    throw BadSetting(fmt::format("one run at a time, not {}", operands.size()));
  if (!operands.empty()) return operands.front();
  if (const auto newest = newest_run(".")) return newest->filename();
  throw BadSetting("no run in the current folder; name one, or record one with gtime-run");
}

}  // namespace

Run load_named_run(const CommandLine& line) {
  Run run = load_run(folder_of(line.operands));
  filter_names(run, line.settings);
  return run;
}

}  // namespace gtime
