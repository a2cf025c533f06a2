#pragma once

// Turns the schema's records into frames and back.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "record/frames.hpp"
#include "record/schema.hpp"

namespace gtime {

// Large records are split over several frames, so that damage to one costs little.
void append_record(std::string& bytes, const RunFacts& facts);
void append_record(std::string& bytes, const RunEnd& end);
void append_record(std::string& bytes, const Absence& absence);
void append_record(std::string& bytes, const ProcessFacts& facts);
void append_record(std::string& bytes, const Definitions& definitions);
void append_record(std::string& bytes, const TotalsByRow& totals);
void append_record(std::string& bytes, const ProcessStatus& status);
void append_record(std::string& bytes, std::span<const TimelineEntry> entries);

// For any of the records above but the timeline. Both throw BadFrame, and NewerFormat for a
// reason or kind that they do not know.
template <class Record>
Record decode(std::string_view payload);
std::vector<TimelineEntry> decode_timeline(std::string_view payload);

}  // namespace gtime
