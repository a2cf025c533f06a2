#pragma once

#include <string>

namespace gtime::sim {

// A link in a chain of programmatic dependent launches. It spins for a prologue, waits for the
// kernel before it, and spins for the rest.
inline std::string link_ptx(const std::string& name) {
  return ".version 7.8\n.target sm_90\n.address_size 64\n.visible .entry " + name +
         R"((.param .u64 whole_ns, .param .u64 prologue_ns) {
  .reg .b64 whole, prologue, now, until;
  .reg .pred early;
  ld.param.u64 whole, [whole_ns];
  ld.param.u64 prologue, [prologue_ns];
  mov.u64 until, %globaltimer;
  add.u64 until, until, prologue;
before:
  mov.u64 now, %globaltimer;
  setp.lt.u64 early, now, until;
  @early bra before;
  griddepcontrol.wait;
  griddepcontrol.launch_dependents;
  mov.u64 until, %globaltimer;
  add.u64 until, until, whole;
  sub.u64 until, until, prologue;
after:
  mov.u64 now, %globaltimer;
  setp.lt.u64 early, now, until;
  @early bra after;
  ret;
}
)";
}

}  // namespace gtime::sim
