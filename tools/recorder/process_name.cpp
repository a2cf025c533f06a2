#include "recorder/process_name.hpp"

#include <sys/prctl.h>

#include <cerrno>
#include <cstring>

#include "os/host.hpp"

namespace gtime {

void rename_process(const std::string& name) {
  if (const size_t size = raw_command_line().size(); size > 0) {
    std::memset(program_invocation_name, 0, size);
    name.copy(program_invocation_name, size - 1);
  }
  prctl(PR_SET_NAME, name.c_str());
  // Only a dumpable process shows the link to its executable.
  prctl(PR_SET_DUMPABLE, 0);
}

}  // namespace gtime
