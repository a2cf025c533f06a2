#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "common/command_line.hpp"
#include "gtime/commands.hpp"
#include "gtime/export_formats.hpp"
#include "gtime/named_run.hpp"
#include "report/json.hpp"
#include "report/table.hpp"

namespace gtime {

Command report_command() {
  return {.name = "gtime report",
          .usage = "gtime report [OPTIONS] [RUN...]",
          .description =
              "Shows a run; without RUN, the newest in the current folder.\n"
              "Several folders are taken for parts of one job, such as copies from its hosts.",
          .scopes = {Setting::Scope::view},
          .single_settings = {"include", "exclude"},
          .options = {format_option()}};
}

int run_report(std::vector<std::string> arguments) {
  const Command command = report_command();
  const std::optional<CommandLine> line = parse_command_line(command, std::move(arguments));
  if (!line) return 0;
  const std::string format = option(*line, "format", "", lowercase);
  if (std::ranges::count(export_format_names(), format) > 0)
    throw BadSetting(fmt::format("--format: use gtime export --format {}", format));
  const bool json = wants_json(*line);
  const View& view = line->settings.view;
  const Run run = load_named_run(*line);
  const Summary summary = summarize(run, view);
  fmt::print("{}", json ? render_json(run, summary, view)
                        : render_table(run, summary, view, Terminal::of(STDOUT_FILENO)));
  if (std::fflush(stdout) != 0) throw fmt::system_error(errno, "cannot write the report");
  // Freeing a large job's rows would take a tenth of the time.
  std::_Exit(0);
}

}  // namespace gtime
