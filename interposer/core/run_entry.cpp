#include "core/run_entry.hpp"

#include <fmt/format.h>

#include "core/manners.hpp"
#include "core/window.hpp"
#include "os/files.hpp"

namespace gtime {
namespace {

SlotClaim claim_here_or_beside(const Startup& startup, const RunInfo& run) {
  const bool overwrite = startup.settings.overwrite;
  if (startup.slot) {
    SlotRequest request = *startup.slot;
    request.slot.holder = run.root;
    return claim_slot_here_or_beside(startup.folder, run, overwrite, request);
  }
  const Claim claim = claim_run_folder(startup.folder, run, overwrite);
  if (!is_refusal(claim)) return {startup.folder, claim};
  const std::filesystem::path beside = folder_beside(startup.folder, run.id);
  return {beside, claim_run_folder(beside, run, false)};
}

}  // namespace

std::filesystem::path enter_run(const Startup& startup, const ProcessInfo& process) {
  const Settings& settings = startup.settings;
  const RunInfo run{.id = settings.run_id,
                    .gtime_version = GTIME_VERSION,
                    .command = process.command,
                    .started_unix_ns = startup.unix_ns,
                    .settings = settings.recorded,
                    .root = process.identity};
  const SlotClaim found = claim_here_or_beside(startup, run);
  if (is_refusal(found.claim))
    throw std::runtime_error(fmt::format("{} holds another run", found.folder.native()));
  const std::string detour = found.folder == startup.folder
                                 ? ""
                                 : fmt::format("{} holds another run, so this one goes beside it; ",
                                               startup.folder.native());
  if (found.claim == Claim::created && (!settings.quiet || !detour.empty()))
    say(fmt::format("{}read the run with: {}", detour, report_command({found.folder})));
  return found.folder;
}

bool PauseFollower::follow() {
  try {
    const uint64_t bytes = current_size(folder_ / kManifestFile);
    if (bytes == known_bytes_) return false;
    const std::optional<PauseChange> last = read_manifest(folder_).last_pause_change;
    known_bytes_ = bytes;
    if (!last || last->paused == Window::is_paused()) return false;
    Window::set_paused(last->paused);
    return true;
  } catch (const std::runtime_error&) {
    // A folder that is gone is reported by the next write.
    return false;
  }
}

}  // namespace gtime
