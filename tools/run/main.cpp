#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>

#include "common/command_line.hpp"
#include "config/output_path.hpp"
#include "config/values.hpp"
#include "record/host.hpp"
#include "record/run_folder.hpp"
#include "report/table.hpp"
#include "run/preload.hpp"
#include "run/program.hpp"
#include "run/supervisor.hpp"

namespace gtime {
namespace {

namespace fs = std::filesystem;

constexpr const char* kName = "gtime-run";

fs::path open_run(const CommandLine& line, const RunFacts& facts) {
  const Settings& settings = line.settings;
  const bool is_default = settings.output.empty();
  const char* setting = is_default || line.flags.contains("output") ? "--output" : "GTIME_OUTPUT";
  try {
    const fs::path wanted = resolve_output(
        settings.output, output_fields(facts.command.front(), facts.root.host, facts.id, environ));
    // A default name is taken only by another run of the same second, which is to be kept.
    const bool overwrite = settings.overwrite && !is_default;
    if (claim_run_folder(wanted, facts, overwrite) != Claim::holds_another_run) return wanted;
    fs::path beside = folder_beside(wanted, facts.id);
    if (is_default && claim_run_folder(beside, facts, false) == Claim::created) return beside;
    throw BadSetting(fmt::format("{}: {} holds another run; add --overwrite to replace it", setting,
                                 wanted.native()));
  } catch (const std::system_error& error) {
    throw BadSetting(fmt::format("{}: {}", setting, error.what()));
  }
}

// Trouble here must not hide the program's exit status.
void close_run(const fs::path& folder, const RunEnd& end, const Settings& settings) {
  try {
    record_run_end(folder, end);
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
                                *obstacle));
  }
  const RunFacts facts{.id = settings.run_id.empty() ? random_id() : settings.run_id,
                       .gtime_version = GTIME_VERSION,
                       .command = line->operands,
                       .started_unix_ns = unix_now_ns(),
                       .settings = settings.recorded,
                       .root = this_process()};
  const fs::path folder = open_run(*line, facts);
  export_run(shim, *line, folder, facts.id);

  const RunEnd end = run_program(program, line->operands);
  close_run(folder, end, settings);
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
