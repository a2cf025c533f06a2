#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <vector>

#include "config/settings.hpp"
#include "record/folder/rank_slots.hpp"

namespace gtime {

// What a process image takes from its environment, once, before the program can change it.
struct Startup {
  std::string refusal;  // the bad setting, if there is one, for which nothing is timed
  Settings settings;    // with the run id filled in
  std::filesystem::path folder;
  int64_t unix_ns = 0;
  int64_t run_started_unix_ns = 0;  // known only if a window counts from it
  pid_t run_starter = 0;            // this process, if it did not inherit a run
  std::optional<SlotRequest> slot;  // for a rank that was preloaded within its launcher
  // What child processes must inherit to join the run and not repeat its warnings, and what the
  // driver must find.
  std::vector<std::pair<std::string, std::string>> bequest;
};

// The first call warns about bad and misspelt settings.
const Startup& startup();

// By --ranks. It is asked late, since a program may give its own processes their ranks.
bool this_rank_records();

// Tells the run that this process inherited, if any, that its launches are missing.
void report_missing_process(const Startup& startup);

}  // namespace gtime
