#include "stamps.h"

#include <stdexcept>

#include "../cuda/link_ptx.h"
#include "cuda/stamp_ptx.hpp"

namespace gtime::conformance {
namespace {

constexpr size_t kSlots = 4096;

void launch_one_thread(CUfunction function, CUstream stream, void** parameters, bool programmatic) {
  CUlaunchAttribute overlap{.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION};
  overlap.value.programmaticStreamSerializationAllowed = 1;
  const CUlaunchConfig config{1, 1, 1, 1, 1, 1, 0, stream, &overlap, programmatic ? 1U : 0U};
  EXPECT_CU(cuLaunchKernelEx(&config, function, parameters, nullptr));
}

}  // namespace

Stamps::Stamps()
    : stamp_(load(cuda::kStampPtx, "gtime_stamp")),
      gate_(load(cuda::kStampPtx, "gtime_gate")),
      empty_(load(cuda::kStampPtx, "gtime_empty")),
      link_(load(sim::link_ptx("chain_link"), "chain_link")) {
  void* memory = nullptr;
  EXPECT_CU(cuMemHostAlloc(&memory, kSlots * sizeof(Slot), CU_MEMHOSTALLOC_DEVICEMAP));
  slots_ = static_cast<Slot*>(memory);
  // A kernel's first launch is slow, and can wait for running ones.
  gate(nullptr).open();
  stamp(nullptr);
  empty(nullptr);
  link(nullptr, 0, 0);
  EXPECT_CU(cuCtxSynchronize());
}

Slot& Stamps::stamp(CUstream stream) { return launch_with_slot(stamp_, stream, true); }

Slot& Stamps::gate(CUstream stream) { return launch_with_slot(gate_, stream, false); }

void Stamps::empty(CUstream stream) { launch_one_thread(empty_, stream, nullptr, false); }

void Stamps::link(CUstream stream, uint64_t prologue_ns, uint64_t rest_ns) {
  uint64_t whole_ns = prologue_ns + rest_ns;
  void* parameters[] = {&whole_ns, &prologue_ns};
  launch_one_thread(link_, stream, parameters, true);
}

Slot& Stamps::launch_with_slot(CUfunction function, CUstream stream, bool programmatic) {
  if (slots_ == nullptr || slots_used_ == kSlots) throw std::length_error("no slot is left");
  Slot& slot = slots_[slots_used_++];
  slot.time = 0;
  slot.is_open = 0;
  CUdeviceptr address = 0;
  EXPECT_CU(cuMemHostGetDevicePointer(&address, &slot, 0));
  void* parameters[] = {&address};
  launch_one_thread(function, stream, parameters, programmatic);
  return slot;
}

Buffers::Buffers(size_t size) : bytes(size) {
  EXPECT_CU(cuMemHostAlloc(&host, bytes, 0));
  EXPECT_CU(cuMemAlloc(&device, bytes));
}

void Buffers::copy_to_device(CUstream stream) const {
  EXPECT_CU(cuMemcpyHtoDAsync(device, host, bytes, stream));
}

void Buffers::copy_to_host(CUstream stream) const {
  EXPECT_CU(cuMemcpyDtoHAsync(host, device, bytes, stream));
}

void StampTest::SetUp() {
  DriverTest::SetUp();
  if (!has_programmatic_launches()) GTEST_SKIP() << "the card is older than Hopper";
  stamps_.emplace();
  stream_ = make_stream();
  EXPECT_CU(launch(spin_, 0, stream_));
  EXPECT_CU(cuCtxSynchronize());
}

}  // namespace gtime::conformance
