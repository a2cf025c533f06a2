#pragma once

#include <optional>

#include "fixture.h"

namespace gtime::conformance {

// They need compute capability 9.0.
inline bool has_programmatic_launches() {
  return attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) >= 9;
}

struct Slot {
  void open() { is_open = 1; }
  double ns_since(const Slot& earlier) const { return static_cast<double>(time - earlier.time); }

  volatile uint64_t time;
  volatile uint64_t is_open;
};

// Launches gtime's kernels, and programmatic ones, in the current context.
class Stamps {
 public:
  Stamps();

  Slot& stamp(CUstream stream);
  Slot& gate(CUstream stream);
  void empty(CUstream stream);
  // A programmatic launch that spins both before and after its wait for the kernel before.
  void link(CUstream stream, uint64_t prologue_ns, uint64_t rest_ns);

 private:
  Slot& launch_with_slot(CUfunction function, CUstream stream, bool programmatic);

  CUfunction stamp_;
  CUfunction gate_;
  CUfunction empty_;
  CUfunction link_;
  Slot* slots_ = nullptr;
  size_t slots_used_ = 0;
};

// Pinned memory and device memory of one size.
struct Buffers {
  explicit Buffers(size_t size);

  void copy_to_device(CUstream stream) const;
  void copy_to_host(CUstream stream) const;

  size_t bytes;
  void* host = nullptr;
  CUdeviceptr device = 0;
};

class StampTest : public DriverTest {
 protected:
  void SetUp() override;

  std::optional<Stamps> stamps_;
  CUstream stream_ = nullptr;
};

}  // namespace gtime::conformance
