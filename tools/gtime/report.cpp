#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>

#include "common/command_line.hpp"
#include "config/values.hpp"
#include "gtime/commands.hpp"
#include "record/run_folder.hpp"
#include "report/json.hpp"
#include "report/table.hpp"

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

int run_report(std::vector<std::string> arguments) {
  const Command command{
      .name = "gtime report",
      .usage = "gtime report [OPTIONS] [RUN]",
      .description = "Shows a run; without RUN, the newest in the current folder.",
      .scopes = {Setting::Scope::view},
      .options = {format_option()}};
  const std::optional<CommandLine> line = parse_command_line(command, std::move(arguments));
  if (!line) return 0;
  const bool json = wants_json(*line);
  const View& view = line->settings.view;
  const Run run = load_run(folder_of(line->operands));
  const Summary summary = summarize(run, view);
  fmt::print("{}", json ? render_json(run, summary, view)
                        : render_table(run, summary, view, Terminal::of(STDOUT_FILENO)));
  if (std::fflush(stdout) != 0) throw fmt::system_error(errno, "cannot write the report");
  return 0;
}

}  // namespace gtime
