// Prints every timed launch of a run, since the report's medians are rounded to 0.4%.

#include <cstdio>
#include <exception>

#include "record/folder/reader.hpp"
#include "record/folder/run_folder.hpp"

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::fputs("usage: timeline_times RUN\n", stderr);
    return 2;
  }
  for (const auto& file : gtime::list_files(argv[1], gtime::kTotalsSuffix)) {
    const gtime::ProcessRecord process = gtime::read_process(file);
    gtime::read_timeline(file, [&](const gtime::TimelineEntry& entry) {
      const gtime::Kernel& kernel = process.kernels.at(process.rows.at(entry.row).kernel);
      std::printf(R"({"mangled": "%s", "duration_ns": %ld, "raw_ns": %ld})"
                  "\n",
                  kernel.mangled.text().c_str(), entry.duration_ns, entry.raw_ns);
    });
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "timeline_times: %s\n", error.what());
  return 1;
}
