#include "hip7/roctx.h"

#include <atomic>

namespace {

constinit thread_local int depth = 0;
constinit std::atomic<uint64_t> last_id = 0;

}  // namespace

void roctxMarkA(const char*) {}
int roctxRangePushA(const char*) { return depth++; }
int roctxRangePop() { return depth > 0 ? --depth : -1; }
uint64_t roctxRangeStartA(const char*) { return ++last_id; }
void roctxRangeStop(uint64_t) {}
