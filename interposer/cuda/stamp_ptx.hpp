#pragma once

// The kernels that gtime launches to time the program's, each with one thread. They are PTX, which
// the driver compiles, so that building needs no CUDA Toolkit. `slot` is a StampSlot.

#include <array>

namespace gtime::cuda {

// In the order of StampKernel.
inline constexpr std::array kStampKernelNames = {"gtime_stamp", "gtime_gate", "gtime_empty",
                                                 "gtime_stamp_node"};

// gtime_stamp is launched as a programmatic dependent, which blocks no hardware queue. It lets the
// next kernel begin early too, and must wait for the one before, or the next would race with that.
//
// gtime_gate spins until the host opens it, for 100 µs at most. The word reaches the GPU sooner
// than the commands behind the gate do, so it lingers for 3 µs more.
//
// gtime_stamp_node is gtime_stamp for a graph, and takes a StampRing. There are kMaxStampRings
// positions.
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

.global .align 4 .u32 gtime_positions[32768];

.visible .entry gtime_stamp_node(.param .u64 times, .param .u32 id, .param .u32 length) {
  .reg .b32 index, mask, position;
  .reg .b64 at, counter, now;
  griddepcontrol.launch_dependents;
  ld.param.u32 index, [id];
  mov.u64 counter, gtime_positions;
  mad.wide.u32 counter, index, 4, counter;
  atom.global.add.u32 position, [counter], 1;
  ld.param.u64 at, [times];
  ld.param.u32 mask, [length];
  sub.u32 mask, mask, 1;
  griddepcontrol.wait;
  mov.u64 now, %globaltimer;
  and.b32 position, position, mask;
  mad.wide.u32 at, position, 8, at;
  st.global.u64 [at], now;
  ret;
}
)";

}  // namespace gtime::cuda
