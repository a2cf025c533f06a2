#pragma once

#include <string>

namespace gtime {

// Renames a fork of gtime-run, so that pkill, killall and pidof no longer find it by gtime-run's
// name, path or command line. Linux keeps 15 bytes of a name.
void rename_process(const std::string& name);

}  // namespace gtime
