#pragma once

#include "common/command_line.hpp"
#include "config/job.hpp"
#include "record/seats.hpp"

namespace gtime {

struct OpenRun {
  RunFacts facts;
  SeatedClaim place;
  Job job;                   // without a key unless this has a seat
  bool is_enclosed = false;  // it is the run of a gtime-run further out, which closes it
};

// Creates or joins the run. Throws BadSetting.
OpenRun open_run(const CommandLine& line);

}  // namespace gtime
