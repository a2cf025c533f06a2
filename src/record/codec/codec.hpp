#pragma once

// Encodes the records of a run as MessagePack, in checksummed frames, and decodes them.

#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "record/codec/frames.hpp"
#include "record/schema/gpu_sample.hpp"
#include "record/schema/schema.hpp"

namespace gtime {

// The records that take one frame.
using SmallRecord = std::variant<RunInfo, RunEnd, MissingProcess, PauseChange, RankSlot, Heartbeat,
                                 ProcessInfo, ProcessStatus, CallTotals>;
void append_record(std::string& bytes, const SmallRecord& record);
void append_record(std::string& bytes, const GpuHistory& history);
// Large records are split over several frames, so that damage to one costs little.
void append_record(std::string& bytes, const Definitions& definitions);
void append_record(std::string& bytes, const TotalsByRow& totals);
void append_record(std::string& bytes, std::span<const TimelineEntry> entries);
void append_record(std::string& bytes, std::span<const HostCall> calls);

// decode() is for every record but totals, timelines and calls. All of these throw BadFrame, and
// NewerFormat for a reason or kind that they do not know.
template <class Record>
Record decode(std::string_view payload);
TotalsByRow decode_totals(std::string_view payload, TotalsDetail detail);
std::vector<TimelineEntry> decode_timeline(std::string_view payload);
std::vector<HostCall> decode_calls(std::string_view payload);

// The bytes of a file that holds one record.
inline std::string file_of(const SmallRecord& record) {
  std::string bytes = file_header();
  append_record(bytes, record);
  return bytes;
}

}  // namespace gtime
