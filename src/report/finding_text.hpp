#pragma once

#include <string>

#include "analysis/findings.hpp"

namespace gtime {

struct FindingText {
  const char* key;
  std::string sentence;
  const Line* kernel = nullptr;  // that it names
};

FindingText text_of(const Finding& finding);

}  // namespace gtime
