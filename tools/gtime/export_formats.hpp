#pragma once

#include "common/command_line.hpp"
#include "export/export.hpp"

namespace gtime {

// A format that gtime export can write.
struct ExportFormat {
  std::string_view name;
  std::string_view endings;  // of file names that mean it, the usual one first
  std::string_view flags;    // that it takes, of those that not all formats do
  void (*write)(ExportJob&, const Destination&);

  bool takes(std::string_view flag) const;
  // Such a format goes to a file unless told otherwise, and the others to stdout.
  bool has_timeline() const { return takes("from"); }
};

// By --format, or else by the name of the output. Throws BadSetting, also for a flag that the
// format has no use for.
const ExportFormat& chosen_format(const CommandLine& line);

std::vector<std::string_view> export_format_names();

}  // namespace gtime
