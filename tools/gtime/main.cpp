#include <fmt/format.h>
#include <malloc.h>

#include <array>

#include "common/command_line.hpp"
#include "common/run_command.hpp"
#include "config/values.hpp"
#include "doctor/diagnosis.hpp"
#include "doctor/probe.hpp"
#include "gtime/commands.hpp"
#include "manual/manual.hpp"

namespace gtime {
namespace {

constexpr int kTrouble = 2;

struct Subcommand {
  std::string_view name;
  std::string_view summary;
  int (*run)(const CommandLine&);
  Command (*describe)();
};

constexpr std::array kSubcommands = {
    Subcommand{"report", "Show a run as a table or as JSON", run_report, report_command},
    Subcommand{"export", "Write a run as a web page, a timeline, a table or a database", run_export,
               export_command},
    Subcommand{"diff", "Compare two runs, and fail if the second is slower", run_diff,
               diff_command},
    Subcommand{"top", "Watch a running program", run_top, top_command},
    Subcommand{"serve", "Give Prometheus the metrics of running programs", run_serve,
               serve_command},
    Subcommand{"pause", "Stop the timing in a running program", run_pause, pause_command},
    Subcommand{"resume", "Start it again", run_resume, resume_command},
    Subcommand{"inspect", "List the GPU runtime and kernels of a program or library", run_inspect,
               inspect_command},
    Subcommand{"doctor", "Check how well gtime works on this machine's GPU", run_doctor,
               doctor_command},
};

Command tool_command() {
  return {
      .name = "gtime",
      .usage = "gtime COMMAND [OPTIONS]",
      .description = "Reads the runs that gtime-run records, and checks programs and the machine."};
}

// For the build.
int write_manuals(const std::vector<std::string>& arguments) {
  if (arguments.size() != 1 || arguments.front().starts_with('-'))
    throw BadSetting("usage: gtime write-manuals FOLDER");
  manual::Manual manual{
      .runner = {run_command(), "Time every GPU kernel of a program"},
      .tool = {tool_command(), "Show, compare and export the times of GPU kernels"}};
  for (const Subcommand& command : kSubcommands)
    manual.subcommands.push_back({command.describe(), std::string(command.summary)});
  manual::write_all(manual, arguments.front());
  return 0;
}

std::string usage() {
  const Command tool = tool_command();
  std::string text = fmt::format("{}\n\nUsage: {}\n\nCommands:\n", tool.description, tool.usage);
  for (const Subcommand& command : kSubcommands)
    text += fmt::format("  {:<10}{}\n", command.name, command.summary);
  return text + "\nSee gtime COMMAND --help. To time a program: gtime-run PROGRAM [ARGS...]\n";
}

int dispatch(const std::vector<std::string>& arguments) {
  if (arguments.empty()) {
    fmt::print(stderr, "{}", usage());
    return kTrouble;
  }
  const std::string name = lowercase(arguments.front());
  if (name == "--help" || name == "-h" || name == "help" || name == "--version") {
    fmt::print("{}", name == "--version" ? "gtime " GTIME_VERSION "\n" : usage());
    return 0;
  }
  const std::vector<std::string> rest(arguments.begin() + 1, arguments.end());
  // These two are not for users.
  if (name == doctor::kProbeCommand) return doctor::run_probe(rest);
  if (name == "write-manuals") return write_manuals(rest);
  for (const Subcommand& command : kSubcommands) {
    if (command.name != name) continue;
    // Before parsing, which warns of variables that the doctor does not use.
    if (command.run == run_doctor) doctor::forget_enclosing_run();
    const std::optional<CommandLine> line = parse_command_line(command.describe(), rest);
    return line ? command.run(*line) : 0;
  }
  throw BadSetting(
      fmt::format("unknown command '{}'; see gtime --help, or time a program with gtime-run",
                  arguments.front()));
}

}  // namespace
}  // namespace gtime

int main(int argc, char** argv) {
  // By default the heap grows a page at a time, and each file's buffer comes from the kernel anew.
  constexpr int kHeapStepBytes = 16 << 20;
  for (const int parameter : {M_TOP_PAD, M_MMAP_THRESHOLD, M_TRIM_THRESHOLD})
    mallopt(parameter, kHeapStepBytes);
  try {
    return gtime::dispatch({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    gtime::complain("gtime", error.what());
    return gtime::kTrouble;
  }
}
