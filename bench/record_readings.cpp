// Linked with the shim's own objects, it writes a process's raw readings beside its run, as
// RUN.readings, if BENCH_READINGS is set. The process must use one GPU context.

#include <cstdlib>
#include <fstream>
#include <string>

#include "correction/corrector.hpp"
#include "reading_text.hpp"

namespace gtime {
namespace {

std::ostream& output() {
  // Never closed, since the drain thread runs until the process ends.
  static auto* out = new std::ofstream(std::string(std::getenv("GTIME_OUTPUT")) + ".readings");
  return *out;
}

template <class Record>
void write_line(const char* kind, const Record& record) {
  write_fields(output() << kind, record);
  output() << std::endl;
}

[[gnu::constructor]] void record_if_asked() {
  if (std::getenv("BENCH_READINGS") == nullptr || std::getenv("GTIME_OUTPUT") == nullptr) return;
  reading_recorder = {[](const Reading& reading) { write_line("launch", reading); },
                      [](const CalibrationReading& run) { write_line("calibration", run); }};
}

}  // namespace
}  // namespace gtime
