#include <fmt/format.h>
#include <malloc.h>

#include <array>

#include "common/command_line.hpp"
#include "config/values.hpp"
#include "doctor/probe.hpp"
#include "gtime/commands.hpp"

namespace gtime {
namespace {

constexpr int kTrouble = 2;

struct Subcommand {
  std::string_view name;
  std::string_view summary;  // empty for a command that is not for users
  int (*run)(std::vector<std::string>);
};
constexpr std::array kSubcommands = {
    Subcommand{"report", "Show a run as a table or as JSON", run_report},
    Subcommand{"export", "Write a run as a web page, a timeline, a table or a database",
               run_export},
    Subcommand{"diff", "Compare two runs, and fail if the second is slower", run_diff},
    Subcommand{"top", "Watch a running program", run_top},
    Subcommand{"serve", "Give Prometheus the metrics of running programs", run_serve},
    Subcommand{"pause", "Stop the timing in a running program", run_pause},
    Subcommand{"resume", "Start it again", run_resume},
    Subcommand{"inspect", "List the GPU runtime and kernels of a program or library", run_inspect},
    Subcommand{"doctor", "Check how well gtime works on this machine's GPU", run_doctor},
    Subcommand{doctor::kProbeCommand, "", doctor::run_probe},
};

std::string usage() {
  std::string text =
      "Reads the runs that gtime-run records, and checks programs and the machine.\n\n"
      "Usage: gtime COMMAND [OPTIONS]\n\nCommands:\n";
  for (const Subcommand& command : kSubcommands) {
    if (!command.summary.empty())
      text += fmt::format("  {:<10}{}\n", command.name, command.summary);
  }
  return text + "\nSee gtime COMMAND --help. To time a program: gtime-run PROGRAM [ARGS...]\n";
}

int dispatch(std::vector<std::string> arguments) {
  if (arguments.empty()) {
    fmt::print(stderr, "{}", usage());
    return kTrouble;
  }
  const std::string name = lowercase(arguments.front());
  if (name == "--help" || name == "-h" || name == "help" || name == "--version") {
    fmt::print("{}", name == "--version" ? "gtime " GTIME_VERSION "\n" : usage());
    return 0;
  }
  for (const Subcommand& command : kSubcommands) {
    if (command.name == name) return command.run({arguments.begin() + 1, arguments.end()});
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
