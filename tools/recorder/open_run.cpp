#include "recorder/open_run.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>

#include "common/shim.hpp"
#include "config/output_path.hpp"
#include "os/host.hpp"
#include "os/secrets.hpp"

namespace gtime {
namespace {

// Whether this gtime-run is itself part of a program that is being timed.
bool is_nested(const CommandLine& line) {
  return !line.flags.contains("run-id") && !line.settings.run_id.empty() && is_shim_preloaded();
}

SlotClaim claim_folder(const CommandLine& line, const std::string& program, const OpenRun& run,
                       bool has_given_id) {
  const Settings& settings = line.settings;
  const bool is_default = settings.output.empty();
  std::filesystem::path folder =
      resolve_output(settings.output, output_fields(program, run.info.root.host, run.info.id,
                                                    has_given_id ? "" : run.job.key, environ));
  // A default name that is taken is another run's, which is to be kept.
  const bool overwrite = settings.overwrite && !is_default;
  if (!run.job.key.empty()) {
    const SlotRequest request{.slot = {.rank = run.job.rank, .holder = run.info.root},
                              .id_recurs = run.job.key_recurs,
                              .rejoins = run.job.is_restart || has_given_id,
                              .proxy = run.job.proxy};
    return (is_default ? claim_slot_in_free_folder : claim_slot)(folder, run.info, overwrite,
                                                                 request);
  }
  const Claim claim = claim_run_folder(folder, run.info, overwrite);
  if (!is_default || !is_refusal(claim)) return {folder, claim};
  folder = fallback_folder(folder, run.info.id);
  return {folder, claim_run_folder(folder, run.info, false)};
}

RunInfo describe_run(const Settings& settings, const std::vector<std::string>& command) {
  return {.gtime_version = GTIME_VERSION,
          .command = settings.keep_arguments ? command : with_secrets_masked(command),
          .started_unix_ns = unix_now_ns(),
          .settings = settings.recorded,
          .root = this_process()};
}

SlotClaim claim_or_refuse(const CommandLine& line, const std::string& program, const OpenRun& run,
                          bool has_given_id) {
  const char* setting =
      line.settings.output.empty() || line.flags.contains("output") ? "--output" : "GTIME_OUTPUT";
  SlotClaim slot;
  try {
    slot = claim_folder(line, program, run, has_given_id);
  } catch (const std::system_error& error) {
    throw BadSetting(fmt::format("{}: {}", setting, error.what()));
  }
  if (!is_refusal(slot.claim)) return slot;
  throw BadSetting(fmt::format("{}: {} holds another run{}", setting, slot.folder.native(),
                               slot.claim == Claim::holds_running_run
                                   ? ", which is still going on"
                                   : "; add --overwrite to replace it"));
}

}  // namespace

OpenRun open_attached_run(const CommandLine& line, const std::vector<std::string>& command) {
  OpenRun run{.info = describe_run(line.settings, command)};
  const bool has_given_id = !line.settings.run_id.empty();
  run.info.id = has_given_id ? line.settings.run_id : random_id();
  run.info.is_attached = true;
  run.slot = claim_or_refuse(line, command.front(), run, has_given_id);
  return run;
}

OpenRun open_run(const CommandLine& line) {
  const Settings& settings = line.settings;
  const bool nested = is_nested(line);
  const bool has_given_id = !settings.run_id.empty() && !(nested && line.flags.contains("output"));
  OpenRun run{.info = describe_run(settings, line.operands)};
  const Job job = job_of_command(line.operands, environ, run.info.root.host);
  if (!nested || !has_given_id) run.job = job;
  run.info.id = has_given_id ? settings.run_id : job.key.empty() ? random_id() : job.key;

  run.slot = claim_or_refuse(line, line.operands.front(), run, has_given_id);
  const auto& [folder, claim, round] = run.slot;
  run.is_enclosed = nested && has_given_id && claim == Claim::joined;
  const bool adds_to_earlier =
      has_given_id && claim == Claim::joined && (run.job.key.empty() || round > 0);
  if (job.rank > 0) return run;
  if (adds_to_earlier && line.flags.contains("overwrite")) {
    complain(kRunnerName,
             fmt::format("the run in {} has this run id, so it is added to, not replaced",
                         folder.native()));
  }
  if (run.is_enclosed)
    complain(kRunnerName, "this joins the enclosing run; give --output for a run of its own");
  return run;
}

void export_run(const std::filesystem::path& shim, const CommandLine& line, const OpenRun& run) {
  for (const Setting& setting : setting_table()) {
    const auto flag = line.flags.find(setting.name);
    if (flag != line.flags.end() && setting.scope != Setting::Scope::view) {
      set_variable(setting.variable(), flag->second);
    }
  }
  if (find_variable(environ, "GTIME_RUN_ID") != run.info.id) unsetenv(kRankSlotVariable);
  set_variable("GTIME_OUTPUT", literal_output_pattern(run.slot.folder));
  set_variable("GTIME_RUN_ID", run.info.id);
  if (line.settings.counts_from_start()) {
    set_variable(kStartedVariable, std::to_string(run.info.started_unix_ns));
  }
  // The old run is gone. A straggler of this one must not remove the next.
  unsetenv("GTIME_OVERWRITE");
  if (!line.warnings.empty()) set_variable(kWarnedVariable, warned_mark(line.warnings));
  preload_shim(shim);
}

}  // namespace gtime
