#pragma once

// Reads the files that one process wrote to a run, whether it is running, finished or was cut off.
// These functions throw std::system_error and NewerFormat.

#include <filesystem>
#include <functional>
#include <map>
#include <optional>

#include "record/folder/run_folder.hpp"

namespace gtime {

template <class Item>
const Item* find_by_id(const std::map<uint32_t, Item>& items, uint32_t id) {
  const auto found = items.find(id);
  return found != items.end() ? &found->second : nullptr;
}

// After damage, an id may refer to a definition that is missing.
struct ProcessRecord {
  std::filesystem::path file;
  std::optional<ProcessInfo> info;
  ProcessStatus status;
  std::map<uint32_t, Device> devices;
  std::map<uint32_t, Kernel> kernels;
  std::map<uint32_t, Stream> streams;
  std::map<uint32_t, Row> rows;
  std::multimap<uint32_t, KernelResources> resources;  // by kernel
  std::map<uint32_t, Range> ranges;
  std::map<uint32_t, Module> modules;
  std::map<uint32_t, PythonFrame> python_frames;
  std::map<uint32_t, CallStack> stacks;
  std::map<uint32_t, LibraryCall> library_calls;
  std::vector<FirstStack> first_stacks;
  TotalsByRow totals;
  CallTotals call_totals;
  FileHealth health;
  uint64_t bytes = 0;  // of the file
};

ProcessRecord read_process(const std::filesystem::path& totals_file, TotalsDetail detail = {});

// Oldest first, by the stem of the process's totals file.
using SegmentsByProcess = std::map<std::string, std::vector<std::filesystem::path>>;
SegmentsByProcess list_segments(const std::filesystem::path& folder,
                                std::string_view suffix = kTimelineSuffix);

// These visit the entries that the size cap has spared, in the order in which they were drained.
using EntryVisitor = std::function<void(const TimelineEntry&)>;
FileHealth read_segment(const std::filesystem::path& segment, const EntryVisitor& visit);
FileHealth read_calls(const std::filesystem::path& segment,
                      const std::function<void(const HostCall&)>& visit);
void read_timeline(const std::filesystem::path& totals_file, const EntryVisitor& visit);

}  // namespace gtime
