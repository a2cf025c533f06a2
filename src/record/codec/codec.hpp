#pragma once

// Turns the schema's records into frames and back.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "record/codec/frames.hpp"
#include "record/schema/schema.hpp"

namespace gtime {

// Large records are split over several frames, so that damage to one costs little.
void append_record(std::string& bytes, const RunInfo& info);
void append_record(std::string& bytes, const RunEnd& end);
void append_record(std::string& bytes, const MissingProcess& missing_process);
void append_record(std::string& bytes, const PauseChange& change);
void append_record(std::string& bytes, const RankSlot& slot);
void append_record(std::string& bytes, const Heartbeat& heartbeat);
void append_record(std::string& bytes, const ProcessInfo& info);
void append_record(std::string& bytes, const Definitions& definitions);
void append_record(std::string& bytes, const TotalsByRow& totals);
void append_record(std::string& bytes, const ProcessStatus& status);
void append_record(std::string& bytes, std::span<const TimelineEntry> entries);

// The first is for the records that the others do not read. All throw BadFrame, and NewerFormat for
// a reason or kind that they do not know.
template <class Record>
Record decode(std::string_view payload);
TotalsByRow decode_totals(std::string_view payload, Detail detail);
std::vector<TimelineEntry> decode_timeline(std::string_view payload);

// The bytes of a file that holds one record.
template <class Record>
std::string file_of(const Record& record) {
  std::string bytes = file_header();
  append_record(bytes, record);
  return bytes;
}

}  // namespace gtime
