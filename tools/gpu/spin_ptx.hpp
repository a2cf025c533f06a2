#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace gtime {

// A PTX module with one kernel for each name. A kernel spins for as many nanoseconds as its one
// u64 parameter says, and returns at once for 0. The limit keeps a mistake from holding a card; the
// simulated GPU runs no code and ignores it.
inline std::string spin_ptx(const std::vector<std::string>& names,
                            uint64_t limit_ns = 1'000'000'000) {
  const std::string body = R"((.param .u64 duration_ns) {
  .reg .pred %empty, %early;
  .reg .u64 %now, %end;
  ld.param.u64 %end, [duration_ns];
  setp.eq.u64 %empty, %end, 0;
  @%empty ret;
  min.u64 %end, %end, )" + std::to_string(limit_ns) +
                           R"(;
  mov.u64 %now, %globaltimer;
  add.u64 %end, %end, %now;
again:
  mov.u64 %now, %globaltimer;
  setp.lt.u64 %early, %now, %end;
  @%early bra again;
  ret;
}
)";
  // The driver compiles PTX for any later card, so an old target serves the most machines.
  std::string ptx = ".version 6.0\n.target sm_50\n.address_size 64\n";
  for (const std::string& name : names) ptx.append(".visible .entry ").append(name).append(body);
  return ptx;
}

}  // namespace gtime
