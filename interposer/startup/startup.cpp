#include "startup/startup.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <utility>

#include "base/log.hpp"
#include "config/job.hpp"
#include "config/output_path.hpp"
#include "names/text.hpp"
#include "os/host.hpp"
#include "record/folder/run_folder.hpp"
#include "vendor/late_start.hpp"

namespace gtime {
namespace {

// Looks without creating anything, since the process may never launch.
void check_can_write(const std::filesystem::path& folder) {
  std::filesystem::path existing = folder;
  while (access(existing.c_str(), F_OK) != 0 && errno == ENOENT) existing = existing.parent_path();
  if (access((existing / ".").c_str(), W_OK | X_OK) != 0) {
    throw fmt::system_error(errno, "GTIME_OUTPUT: cannot create {}", folder.native());
  }
}

// A rank's first process starts its part of the run, and may leave the launching to a child.
void choose_slot(Startup& startup, const Job& job, bool starts_run,
                 const char* const* environment) {
  // The rank is kept in it, since a launcher within this rank gives its processes other ones.
  std::string token(find_variable(environment, kRankSlotVariable).value_or(""));
  if (starts_run) {
    const char mode = job.is_restart ? 'a' : job.key_recurs ? 'r' : 'u';
    const std::string own =
        job.key.empty() ? "" : fmt::format("{}-{}-{}", job.rank, random_id(), mode);
    if (std::exchange(token, own) != own)
      startup.child_environment.emplace_back(kRankSlotVariable, own);
  }
  int32_t rank = -1;
  std::from_chars(token.data(), token.data() + token.size(), rank);
  if (rank < 0) return;
  startup.slot = {.slot = {rank, token},
                  .id_recurs = token.ends_with('r'),
                  .rejoins = token.ends_with('a'),
                  .proxy = job_of(environment, "").proxy};
}

void choose_run(Startup& startup, const char* const* environment) {
  Settings& settings = startup.settings;
  const bool starts_run = settings.run_id.empty();
  const Job job = starts_run ? job_of(environment, host_name()) : Job();
  if (starts_run) settings.run_id = job.key.empty() ? random_id() : job.key;
  choose_slot(startup, job, starts_run, environment);
  startup.folder = resolve_output(
      settings.output,
      output_fields(program_invocation_name, host_name(), settings.run_id, job.key, environment));
  if (starts_run) {
    if (!settings.output.empty()) check_can_write(startup.folder);
    startup.run_starter = getpid();
    startup.child_environment.emplace_back("GTIME_RUN_ID", settings.run_id);
  }
  std::string pattern = literal_output_pattern(startup.folder);
  if (pattern != settings.output)
    startup.child_environment.emplace_back("GTIME_OUTPUT", std::move(pattern));
}

void find_run_start(Startup& startup, const char* const* environment) {
  if (!startup.settings.counts_from_start()) return;
  const std::string_view inherited = find_variable(environment, kStartedVariable).value_or("");
  int64_t& started_ns = startup.run_started_unix_ns;
  if (startup.run_starter == 0) std::from_chars(inherited.begin(), inherited.end(), started_ns);
  if (started_ns > 0 && started_ns <= startup.unix_ns) return;
  started_ns = startup.unix_ns;
  startup.child_environment.emplace_back(kStartedVariable, std::to_string(started_ns));
}

bool records_rank_in(const Settings& settings, const char* const* environment) {
  return !settings.ranks || settings.records_rank(job_of(environment, "").rank);
}

constexpr const char* kQueueScaleVariable = "CUDA_SCALE_LAUNCH_QUEUES";

// A launch's markers take places in the driver's queue too, and one of the usual size has few to
// spare.
void enlarge_launch_queues(Startup& startup, const char* const* environment) {
  if (began_late || !records_rank_in(startup.settings, environment)) return;
  const auto set_unless_given = [&](const char* variable, const char* value) {
    if (find_variable(environment, variable).value_or("").empty())
      startup.child_environment.emplace_back(variable, value);
  };
  // Only a Jetson has this device, and larger queues are known to hang there.
  if (access("/dev/nvmap", F_OK) != 0) set_unless_given(kQueueScaleVariable, "4x");
  set_unless_given(kHipQueueSizeVariable, "32768");
}

Startup read_startup() {
  const char* const* environment = environ;
  Startup startup;
  startup.unix_ns = unix_now_ns();
  startup.is_traced = is_being_traced();
  const std::set scopes = {Setting::Scope::measure, Setting::Scope::store};
  if (!Startup::reads_environment) {
    startup.settings = read_settings({}, nullptr, scopes);
    enlarge_launch_queues(startup, environment);
    return startup;
  }
  startup.collector = find_variable(environment, kCollectorVariable).value_or("");
  std::vector<std::string> warnings = misspelt_variables(environment);
  try {
    startup.settings = read_settings({}, environment, scopes);
    choose_run(startup, environment);
    find_run_start(startup, environment);
    enlarge_launch_queues(startup, environment);
    if (const auto queues = startup.settings.queues) {
      for (const char* variable : {kCudaQueuesVariable, kHipQueuesVariable}) {
        startup.child_environment.emplace_back(variable, std::to_string(*queues));
      }
    }
  } catch (const std::runtime_error& error) {
    startup.settings_error = error.what();
    warnings.push_back(fmt::format("{}; the program runs untimed", error.what()));
  }
  if (!warnings.empty() && find_variable(environment, kWarnedVariable) != warned_mark(warnings)) {
    for (const std::string& warning : warnings) log_message(warning);
    startup.child_environment.emplace_back(kWarnedVariable, warned_mark(warnings));
  }
  return startup;
}

}  // namespace

void report_missing_process(const std::string& cause) {
  const auto run_id = find_variable(environ, "GTIME_RUN_ID");
  const auto output = find_variable(environ, "GTIME_OUTPUT");
  try {
    if (run_id && output) {
      add_to_manifest(resolve_output(*output, {}), std::string(*run_id),
                      MissingProcess{getpid(), cause});
    }
  } catch (const std::runtime_error&) {
    // There is no such run, and the warning on stderr is all that can be done.
  }
}

bool has_own_run() {
  const Startup& start = startup();
  return !start.folder.empty() && start.settings_error.empty() &&
         records_rank_in(start.settings, environ);
}

ProcessInfo describe_process(const Settings& settings) {
  const Job job = job_of(environ, host_name());
  return {.run_id = settings.run_id,
          .job = job_name(environ),
          .rank = job.rank,
          .started_unix_ns = unix_now_ns(),
          .started_monotonic_ns = monotonic_now_ns(),
          .settings = settings.recorded,
          .gpu_variables = gpu_variables(environ),
          .job_key = job.key,
          .job_size = job.size,
          .flush_ns = settings.flush_ns,
          .began_late = began_late};
}

int launch_queue_scale() {
  // The driver may have read it before it was set.
  if (began_late) return 1;
  const auto scale = find_variable(environ, kQueueScaleVariable);
  return scale == "4x" ? 4 : scale == "2x" ? 2 : 1;
}

bool has_other_injection() {
  const std::string_view tool = find_variable(environ, "CUDA_INJECTION64_PATH").value_or("");
  return !tool.empty() && file_name_of(tool) != "libgtime.so";
}

long number_in_environment(const char* variable) {
  const std::string value(find_variable(environ, variable).value_or("0"));
  return std::strtol(value.c_str(), nullptr, 10);
}

const Startup& startup() {
  // Never destroyed: the program's own destructors may still launch.
  static const Startup& once = *new Startup(read_startup());
  return once;
}

}  // namespace gtime
