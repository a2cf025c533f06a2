#include <fmt/format.h>
#include <malloc.h>

#include "common/command_line.hpp"
#include "common/shim.hpp"
#include "config/values.hpp"
#include "doctor/diagnosis.hpp"
#include "doctor/probe.hpp"
#include "gtime/commands.hpp"
#include "manual/manual.hpp"
#include "os/descriptors.hpp"

namespace gtime {
namespace {

constexpr int kTrouble = 2;

std::vector<Command> subcommands() {
  return {attach_command(),  report_command(), export_command(), diff_command(),
          top_command(),     serve_command(),  pause_command(),  resume_command(),
          inspect_command(), doctor_command()};
}

Command tool_command() {
  return {.name = "gtime",
          .summary = "Show, compare and export the times of GPU kernels",
          .usage = "gtime COMMAND [OPTIONS]",
          .description =
              "Times a running program, reads recorded runs, and checks programs and the machine."};
}

// For the build.
int write_manuals(const std::vector<std::string>& arguments) {
  if (arguments.size() != 1 || arguments.front().starts_with('-'))
    throw BadSetting("usage: gtime write-manuals FOLDER");
  manual::write_all({run_command(), tool_command(), subcommands()}, arguments.front());
  return 0;
}

std::string usage() {
  const Command tool = tool_command();
  std::string text = fmt::format("{}\n\nUsage: {}\n\nCommands:\n", tool.description, tool.usage);
  for (const Command& command : subcommands())
    text += fmt::format("  {:<10}{}\n", command.word(), command.summary);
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
  // These three are not for users.
  if (name == doctor::kProbeCommand) return doctor::run_probe(rest);
  if (name == "write-manuals") return write_manuals(rest);
  std::vector<Command> commands = subcommands();
  commands.push_back(record_block_command());
  for (const Command& command : commands) {
    if (command.word() != name) continue;
    // Before parsing, which warns of variables that the doctor does not use.
    if (name == "doctor") forget_enclosing_run();
    // These start a run of their own, even within gtime-run.
    if (command.scopes.contains(Setting::Scope::store) && is_shim_preloaded())
      forget_enclosing_run();
    const std::optional<CommandLine> line = parse_command_line(command, rest);
    return line ? command.run(*line) : 0;
  }
  throw BadSetting(
      fmt::format("unknown command '{}'; see gtime --help, or time a program with gtime-run",
                  arguments.front()));
}

}  // namespace
}  // namespace gtime

int main(int argc, char** argv) {
  const gtime::StandardDescriptorGuard standard;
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
