#pragma once

// Reads what a process's threads did besides launching: their waits, ranges and Python lines.

#include "analysis/sites/call_sites.hpp"
#include "export/export.hpp"

namespace gtime {

// Its texts are safe to write, and last only for the visit.
struct HostSlice {
  enum class Kind { range, python, wait };

  Kind kind = Kind::wait;
  int32_t thread = 0;
  Period time;
  std::string_view name;  // a range's label, a line of Python, or the kind of a blocking call
  std::string_view site;  // of a wait; empty if unknown
  size_t depth = 0;       // of a range
};

// Visits those that the export shows, in bounded memory. A thread's slices of one kind come in the
// order of their ends, and only its ranges overlap. Returns whether the trace is damaged.
bool read_host_slices(const ExportJob& job, const Process& process, CallSites& sites,
                      const std::function<void(const HostSlice&)>& visit);

}  // namespace gtime
