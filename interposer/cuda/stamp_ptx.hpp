#pragma once

// The kernels that gtime launches to time the program's, each with one thread. They are PTX, which
// the driver compiles, so that building needs no CUDA Toolkit. `slot` is a StampSlot.

#include <array>

namespace gtime::cuda {

// In the order of StampKernel.
inline constexpr std::array kStampKernelNames = {"gtime_stamp", "gtime_gate", "gtime_empty"};

// gtime_stamp is launched as a programmatic dependent, which blocks no hardware queue. It lets the
// next kernel begin early too, and must wait for the one before, or the next would race with that.
//
// gtime_gate spins until the host opens it, for 100 µs at most. The word reaches the GPU sooner
// than the commands behind the gate do, so it lingers for 3 µs more.
inline constexpr const char* kStampPtx = R"(
.version 7.8
.target sm_90
.address_size 64

.visible .entry gtime_stamp(.param .u64 slot) {
  .reg .b64 at, now;
  ld.param.u64 at, [slot];
  griddepcontrol.launch_dependents;
  griddepcontrol.wait;
  mov.u64 now, %globaltimer;
  st.global.u64 [at], now;
  ret;
}

.visible .entry gtime_gate(.param .u64 slot) {
  .reg .b64 at, now, until, is_open;
  .reg .pred waits;
  ld.param.u64 at, [slot];
  mov.u64 until, %globaltimer;
  add.u64 until, until, 100000;
closed:
  ld.volatile.global.u64 is_open, [at + 8];
  mov.u64 now, %globaltimer;
  setp.eq.u64 waits, is_open, 0;
  setp.lt.and.u64 waits, now, until, waits;
  @waits bra closed;
  add.u64 until, now, 3000;
linger:
  mov.u64 now, %globaltimer;
  setp.lt.u64 waits, now, until;
  @waits bra linger;
  st.global.u64 [at], now;
  ret;
}

.visible .entry gtime_empty() {
  ret;
}
)";

}  // namespace gtime::cuda
