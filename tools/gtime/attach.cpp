#include "attach/attach.hpp"

#include "gtime/commands.hpp"

namespace gtime {

Command attach_command() {
  return {.name = "gtime attach",
          .summary = "Time a program that is already running",
          .usage = "gtime attach PID [OPTIONS]",
          .description =
              "Times the GPU kernels of a running process and its descendants, until --record-for\n"
              "or Ctrl-C. The program goes on. The options are those of gtime-run.",
          .scopes = run_command().scopes,
          .run = attach::attach};
}

Command record_block_command() {
  Command command = attach_command();
  command.name = "gtime record-block";
  command.run = attach::record_block;
  return command;
}

}  // namespace gtime
