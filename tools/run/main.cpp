#include <fmt/format.h>
#include <unistd.h>

#include "common/command_line.hpp"
#include "common/program.hpp"
#include "common/shim.hpp"
#include "recorder/close_run.hpp"
#include "recorder/gpu_poller.hpp"
#include "recorder/heartbeat.hpp"
#include "run/collector.hpp"
#include "run/older_glibc.hpp"
#include "run/open_mpi.hpp"
#include "run/supervisor.hpp"

namespace gtime {
namespace {

namespace fs = std::filesystem;

int run(std::vector<std::string> arguments) {
  const std::optional<CommandLine> line = parse_command_line(run_command(), std::move(arguments));
  if (!line) return 0;
  if (line->operands.empty())
    throw BadSetting(fmt::format("no program given; usage: {}", line->command.usage));

  // All that can be checked comes before the folder, where --overwrite removes a run.
  const fs::path shim = find_shim();
  const fs::path program = find_program(line->operands.front());
  const std::optional<Obstacle> obstacle = preload_obstacle(program);
  if (obstacle) {
    complain(kRunnerName, fmt::format("{} is {}, so its own launches cannot be timed",
                                      program.native(), obstacle->text));
  }
  const OpenRun opened = open_run(*line);
  export_run(shim, *line, opened);
  if (!obstacle && has_too_old_a_glibc(program, shim)) {
    complain(kRunnerName,
             fmt::format("{} brings an older glibc than this gtime was built for, so it "
                         "runs untimed; gtime's packages need only glibc 2.28",
                         program.native()));
    stop_preloading_shim();
  }

  Collector collector(opened);
  GpuPoller poller;
  std::jthread heartbeat;
  const RunEnd end = run_program(program, with_variables_forwarded(program, line->operands), [&] {
    collector.start();
    poller.start(opened, getpid());
    if (opened.slot.claim == Claim::created) heartbeat = start_heartbeat(opened.slot.folder);
  });
  poller.finish();
  collector.finish();
  heartbeat = {};
  close_run(opened, end, line->settings);
  return exit_like(end);
}

}  // namespace
}  // namespace gtime

int main(int argc, char** argv) {
  const gtime::StandardDescriptorGuard standard;
  try {
    return gtime::run({argv + 1, argv + argc});
  } catch (const gtime::CannotRun& error) {
    gtime::complain(gtime::kRunnerName, error.what());
    return error.exit_status;
  } catch (const std::exception& error) {
    gtime::complain(gtime::kRunnerName, error.what());
    return gtime::kOwnFailure;
  }
}
