// A library with a copy of NVTX of its own.

#include <nvtx3/nvToolsExt.h>

extern "C" void within_range(void (*work)()) {
  nvtxRangePushA("library");
  work();
  nvtxRangePop();
}
