#include "kernels.hpp"

namespace gtime::demo {
namespace {

// The driver compiles PTX for any later card, so an old target serves the most machines.
constexpr const char* kHeader = R"(.version 6.0
.target sm_50
.address_size 64
)";

constexpr const char* kSpin = R"((.param .u64 duration_ns) {
  .reg .pred %early;
  .reg .u64 %now, %end;
  ld.param.u64 %end, [duration_ns];
  mov.u64 %now, %globaltimer;
  add.u64 %end, %end, %now;
again:
  mov.u64 %now, %globaltimer;
  setp.lt.u64 %early, %now, %end;
  @%early bra again;
  ret;
}
)";

}  // namespace

std::string kernels_ptx() {
  std::string ptx = kHeader;
  for (const Kernel& kernel : kKernels) {
    ptx.append(".visible .entry ").append(kernel.mangled_name).append(kSpin);
  }
  return ptx;
}

}  // namespace gtime::demo
