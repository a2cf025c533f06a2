#pragma once

// Printable names for a run's kernels, processes, command and methods.

#include <string>
#include <vector>

#include "analysis/load/run.hpp"

namespace gtime {

struct KernelName {
  std::string_view mangled;
  WorkKind kind = WorkKind::kernel;
};

// Printable names of at most `width` columns, which differ where the mangled names do.
std::vector<std::string> short_names(const std::vector<KernelName>& kernels, size_t width);

// For use within a sentence.
std::string short_name(std::string_view mangled, WorkKind kind);

struct MethodName {
  const char* key;  // in JSON and metrics
  const char* words;
};
MethodName name_of(Method method);

// Valid UTF-8 with no control characters, which is safe in any file and on a terminal.
std::string clean_text(std::string_view text);
// "python train.py"
std::string command_text(const std::vector<std::string>& command);
// "rank 0, python 1234 on node1"
std::string process_text(const Process& process);

}  // namespace gtime
