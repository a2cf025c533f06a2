#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "common/command_line.hpp"
#include "gtime/commands.hpp"
#include "gtime/export_formats.hpp"
#include "report/json.hpp"
#include "report/table.hpp"

namespace gtime {
namespace {

int run_report(const CommandLine& line) {
  const std::string format = option(line, "format", "", lowercase);
  if (std::ranges::count(export_format_names(), format) > 0)
    throw BadSetting(fmt::format("--format: use gtime export --format {}", format));
  const bool json = wants_json(line);
  const View& view = line.settings.view;
  const Run run = load_named_run(line);
  const Summary summary = summarize(run, view);
  print_output("the report", json ? json_text(report_json(run, summary, view), 2) + '\n'
                                  : render_table(run, summary, view, Terminal::of(STDOUT_FILENO)));
  // Freeing a large job's rows would take a tenth of the time.
  std::_Exit(0);
}

}  // namespace

Command report_command() {
  return {.name = "gtime report",
          .summary = "Show a run as a table or as JSON",
          .usage = "gtime report [OPTIONS] [RUN...]",
          .description =
              "Shows a run; without RUN, the newest in the current folder.\n"
              "Several folders are taken for parts of one job, such as copies from its hosts.",
          .scopes = {Setting::Scope::view},
          .single_settings = {"include", "exclude"},
          .options = {format_option()},
          .run = run_report};
}

}  // namespace gtime
