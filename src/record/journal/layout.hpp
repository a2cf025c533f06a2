#pragma once

// The layout of a journal: the memory that a process shares with the collector of gtime-run, so
// that what it has yet to write survives it. The process may die between any two stores, so a count
// in the header is raised only once what it counts is in place. Pages cost nothing until used.

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "record/folder/failure.hpp"
#include "record/schema/launch_counts.hpp"

namespace gtime {

struct JournalHeader {
  std::array<char, 256> stem{};  // of the process's files
  uint64_t max_run_bytes = 0;
  int64_t min_kernel_ns = 0;
  uint32_t ranks = 0;  // that record

  std::atomic<bool> has_gap = false;  // something did not fit, or launches went uncounted
  std::atomic<bool> has_exited = false;
  std::atomic<bool> is_written = false;  // the last write has succeeded
  std::atomic<Failure> failure = Failure();

  std::atomic<uint64_t> frame_bytes = 0;
  std::atomic<uint64_t> counters = 0;
  std::atomic<uint64_t> readings = 0;
};

// One thread's launches in one row. No two share a cache line.
struct alignas(64) JournalCounter {
  LaunchCounts counts;
  uint32_t row = 0;
};

struct JournalReading {
  TimedEntry timed;
  uint64_t ordinal = 0;  // among its row's, which tells whether the totals file has it
};

struct JournalLayout {
  // Each part starts at a page, of any size up to this.
  static constexpr size_t kPageBytes = 64 << 10;

  JournalHeader header;
  std::array<char, kPageBytes - sizeof(JournalHeader)> padding;
  // As in a totals file: the process, all its definitions, statuses for their calibrations, and
  // totals that only mark rows as lower bounds.
  std::array<char, size_t{32} << 20> frames;
  std::array<JournalCounter, size_t{1} << 17> counters;
  // A ring of the latest.
  std::array<JournalReading, size_t{1} << 14> readings;
};
static_assert(offsetof(JournalLayout, readings) % JournalLayout::kPageBytes == 0);

}  // namespace gtime
