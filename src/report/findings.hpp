#pragma once

// A finding in words, and as JSON.

#include "report/json.hpp"

namespace gtime {

const char* kind_key(const Finding& finding);
// What its share is of, such as "the step".
const char* whole_text(const Finding& finding);
// What makes the step slow, as a sentence.
std::string finding_text(const Finding& finding);
// "train.py:23 in __getitem__, from train.py:41"; empty without a site.
std::string where_text(const Finding& finding);
// What to change, in the words of the program's framework.
std::string advice_text(const Finding& finding);

Json finding_json(const Finding& finding);

}  // namespace gtime
