#include "writer/pause_watcher.hpp"

#include "os/files.hpp"
#include "ranges/window.hpp"
#include "record/folder/run_folder.hpp"

namespace gtime {

bool PauseWatcher::follow() {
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
