#pragma once

// What comes before a recording: the run's folder is claimed, and gtime-run sets variables.

#include "common/command_line.hpp"
#include "config/job.hpp"
#include "record/folder/rank_slots.hpp"

namespace gtime {

struct OpenRun {
  RunInfo info;
  SlotClaim slot;
  Job job;                   // without a key unless this has a rank's slot
  bool is_enclosed = false;  // it is the run of a gtime-run further out, which closes it
};

// Creates or joins the run. Throws BadSetting.
OpenRun open_run(const CommandLine& line);
// The same for gtime attach, whose own environment says nothing of the job.
OpenRun open_attached_run(const CommandLine& line, const std::vector<std::string>& command);

// Sets the variables that make child processes load the shim and join the run.
void export_run(const std::filesystem::path& shim, const CommandLine& line, const OpenRun& run);

}  // namespace gtime
