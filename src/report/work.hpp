#pragma once

// FLOPs and the bandwidth of collectives, as tables, the step's lines and JSON give them.

#include "report/json.hpp"
#include "report/text_table.hpp"

namespace gtime {

// For the headings of a tree. There are none for what no heading has.
void add_work_columns(std::vector<Column>& columns, const Work& all);

// One line for the matrix products and one for the collectives, where the run has them.
std::vector<std::string> work_texts(const Run& run, const Summary& summary);

// Null where there are none, and whole while that is exact.
Json amount_json(double amount);
Json call_json(const LibraryCall* call);
void add_work(Json& object, const Work& work);
// The FLOPs of the step, and its rate with the idle time in it.
void add_step_work(Json& steps, const Work& work);

}  // namespace gtime
