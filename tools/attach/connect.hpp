#pragma once

#include <map>

#include "attach/connection.hpp"

namespace gtime::attach {

struct Connected {
  std::vector<Connection> connections;
  std::map<pid_t, std::string> refusals;  // as inject::Refusal words them
};

// Loads the shim into those that lack it, all at once. Call it before any thread starts.
Connected connect_to(const std::vector<pid_t>& targets, bool may_load_shim);

}  // namespace gtime::attach
