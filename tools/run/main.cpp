#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>

#include "common/command_line.hpp"
#include "common/program.hpp"
#include "common/shim.hpp"
#include "config/output_path.hpp"
#include "config/values.hpp"
#include "record/host.hpp"
#include "record/run_folder.hpp"
#include "report/table.hpp"
#include "run/preload.hpp"
#include "run/supervisor.hpp"

namespace gtime {
namespace {

namespace fs = std::filesystem;

constexpr const char* kName = "gtime-run";

struct OpenRun {
  fs::path folder;
  bool joined = false;
};

// Whether this gtime-run is itself part of a program that is being timed.
bool is_nested(const CommandLine& line) {
  return !line.flags.contains("run-id") && !line.settings.run_id.empty() &&
         find_variable(environ, "LD_PRELOAD").value_or("").find("libgtime.so") !=
             std::string_view::npos;
}

OpenRun open_run(const CommandLine& line, const RunFacts& facts) {
  const Settings& settings = line.settings;
  const bool is_default = settings.output.empty();
  const char* setting = is_default || line.flags.contains("output") ? "--output" : "GTIME_OUTPUT";
  try {
    fs::path folder = resolve_output(
        settings.output, output_fields(facts.command.front(), facts.root.host, facts.id, environ));
    // A default name is taken only by another run of the same second, which is to be kept.
    Claim claim = claim_run_folder(folder, facts, settings.overwrite && !is_default);
    if (is_default && is_refusal(claim)) {
      folder = folder_beside(folder, facts.id);
      claim = claim_run_folder(folder, facts, false);
    }
    if (is_refusal(claim)) {
      throw BadSetting(fmt::format("{}: {} holds another run{}", setting, folder.native(),
                                   claim == Claim::holds_running_run
                                       ? ", which is still going on"
                                       : "; add --overwrite to replace it"));
    }
    if (claim == Claim::joined && line.flags.contains("overwrite")) {
      complain(kName, fmt::format("the run in {} has this run id, so it is added to, not replaced",
                                  folder.native()));
    }
    return {folder, claim == Claim::joined};
  } catch (const std::system_error& error) {
    throw BadSetting(fmt::format("{}: {}", setting, error.what()));
  }
}

// Trouble here must not hide the program's exit status.
void close_run(const fs::path& folder, const std::string& run_id, const RunEnd& end,
               const Settings& settings) {
  try {
    if (!add_to_manifest(folder, run_id, end)) {
      return complain(kName,
                      fmt::format("no summary: {} no longer holds this run", folder.native()));
    }
  } catch (const std::system_error& error) {
    complain(kName, error.what());
  }
  try {
    const Run run = load_run(folder);
    const Summary summary = summarize(run, settings.view);
    if (settings.quiet) {
      for (const std::string& warning : summary.warnings) complain(kName, warning);
    } else {
      const std::string table =
          render_table(run, summary, settings.view, Terminal::of(STDERR_FILENO));
      std::fputs(('\n' + table).c_str(), stderr);
    }
  } catch (const std::exception& error) {
    complain(kName, fmt::format("no summary: {}", error.what()));
  }
}

int run(std::vector<std::string> arguments) {
  const Command command{
      .name = kName,
      .usage = "gtime-run [OPTIONS] [--] PROGRAM [ARGS...]",
      .description =
          "Times every GPU kernel that PROGRAM and its child processes launch.\n"
          "Each option is also a variable: --max-timed is GTIME_MAX_TIMED.",
      .scopes = {Setting::Scope::measure, Setting::Scope::store, Setting::Scope::view},
      .options = {},
      .operand_ends_options = true};
  const std::optional<CommandLine> line = parse_command_line(command, std::move(arguments));
  if (!line) return 0;
  if (line->operands.empty())
    throw BadSetting(fmt::format("no program given; usage: {}", command.usage));
  const Settings& settings = line->settings;

  // All that can be checked comes before the folder, where --overwrite removes a run.
  const fs::path shim = find_shim();
  const fs::path program = find_program(line->operands.front());
  if (const auto obstacle = preload_obstacle(program)) {
    complain(kName, fmt::format("{} is {}, so its own launches cannot be timed", program.native(),
                                obstacle->text));
  }
  const bool nested = is_nested(*line);
  const bool needs_id = settings.run_id.empty() || (nested && line->flags.contains("output"));
  const RunFacts facts{.id = needs_id ? random_id() : settings.run_id,
                       .gtime_version = GTIME_VERSION,
                       .command = line->operands,
                       .started_unix_ns = unix_now_ns(),
                       .settings = settings.recorded,
                       .root = this_process()};
  const auto [folder, joined] = open_run(*line, facts);
  const bool within_run = nested && joined;
  if (within_run)
    complain(kName, "this joins the enclosing run; give --output for a run of its own");
  export_run(shim, *line, folder, facts);

  const RunEnd end = run_program(program, line->operands);
  if (!within_run) close_run(folder, facts.id, end, settings);
  return mirror(end);
}

}  // namespace
}  // namespace gtime

int main(int argc, char** argv) {
  try {
    return gtime::run({argv + 1, argv + argc});
  } catch (const gtime::CannotRun& error) {
    gtime::complain(gtime::kName, error.what());
    return error.exit_status;
  } catch (const std::exception& error) {
    gtime::complain(gtime::kName, error.what());
    return gtime::kOwnFailure;
  }
}
